"""Random floors, skies, clutter and video faults, for the keypoint network to learn to ignore."""

import string
from functools import cache

import cv2
import numpy as np

from ifo.arrays import Array
from ifo.sim.camera import Camera

TILE = 64


def random_colour(random: np.random.Generator) -> Array:
    """Any colour, with more greys, whites and blacks than a uniform draw has."""
    colour = random.uniform(0, 255, 3)
    kind = random.random()
    if kind < 0.35:
        return colour + random.random() ** 0.5 * (np.clip(random.uniform(-30, 300), 0, 255) - colour)
    return np.clip(1.5 * colour - 64, 0, 255) if kind < 0.5 else colour


@cache
def _patterns() -> list[Array]:
    """Grey tiles that repeat without a seam: checks, grids, stripes, blotches, grain and specks."""
    random = np.random.default_rng(0)
    rows, columns = np.indices((TILE, TILE))
    checks = (rows < TILE // 2) ^ (columns < TILE // 2)
    tiles = [checks * 1.0] * 24
    for width in (1, 2, 4, 8):
        tiles += [
            ((rows < width) | (columns < width)) * 1.0,
            (rows < 4 * width) * 1.0,
            (columns < 3 * width) * 1.0,
        ]
    tiles *= 16
    across, down = np.meshgrid(*[np.fft.fftfreq(TILE)] * 2)
    for _ in range(256):  # too many to learn by heart
        frequency = np.hypot(across * np.exp(random.normal(0, 0.8)), down) + 1 / TILE
        noise = np.fft.ifft2(np.fft.fft2(random.normal(size=(TILE, TILE))) / frequency ** random.uniform(0, 2.5)).real
        noise = (noise - noise.mean()) / noise.std()
        tiles.append([np.clip(0.5 + noise / 4, 0, 1), (noise > random.uniform(0, 2)) * 1.0][random.integers(2)])
    return [(255 * tile).astype(np.uint8) for tile in tiles]


def _paint(grey: Array, random: np.random.Generator) -> Array:
    first = random_colour(random)
    second = first + min(1.0, random.uniform(0, 1.4)) * (random_colour(random) - first)
    if random.random() < 0.1:
        first, second = first * 0.1, 255 - second * 0.3
    return cv2.applyColorMap(grey, np.linspace(first, second, 256).astype(np.uint8)[:, None])


def _pattern(to_pixels: Array, size: int, random: np.random.Generator) -> Array:
    tile = _patterns()[random.integers(len(_patterns()))]
    return _paint(cv2.warpPerspective(tile, to_pixels, (size, size), borderMode=cv2.BORDER_WRAP), random)


def background(camera: Camera, floor_height: float, metres: float, random: np.random.Generator) -> Array:
    """A sky and usually a floor, with clutter. `metres` is the size of the body that will stand in it."""
    size = camera.width
    if random.random() < 0.35:
        stretch = np.eye(3)
        stretch[:2] = random.normal(size=(2, 3)) * [0.5, 0.5, TILE] + np.eye(2, 3) * random.uniform(0.7, 3)
        image = _pattern(stretch, size, random)
    else:
        shade = np.linspace(0, random.integers(2) * 255, size).astype(np.uint8)
        image = _paint(np.repeat(shade[:, None], size, 1), random)
    if random.random() < 0.8:
        period = metres * np.exp(random.uniform(-1.9, 0.7))
        angle = random.uniform(0, np.pi) * (random.random() < 0.4)
        cos, sin = np.array([np.cos(angle), np.sin(angle)]) * period / TILE
        x, y = random.uniform(0, period, 2)
        to_pixels = camera.matrix @ np.array([[cos, -sin, x], [sin, cos, y], [0, 0, floor_height], [0, 0, 1]])
        far = camera.position + camera.rotation[2] * [1, 1, 0] * metres * np.exp(random.uniform(2, 5))
        horizon = int(np.clip(camera.project(np.array([*far[:2], floor_height]))[1], 0, size))
        image[horizon:] = _pattern(to_pixels, size, random)[horizon:]
    for _ in range(random.poisson(3) * (random.random() < 0.55)):
        _add_clutter(image, random)
    return image


def _add_clutter(image: Array, random: np.random.Generator) -> None:
    size = len(image)
    start, end = random.integers(-size // 3, size * 4 // 3, (2, 2)).tolist()
    colour, kind = random_colour(random).tolist(), random.random()
    if kind < 0.45:
        cv2.line(image, start, end, colour, int(random.integers(1, 2 + size // 20)), cv2.LINE_AA)
    elif kind < 0.65:
        cv2.rectangle(image, start, end, colour, int(random.choice([-1, 1, 3])))
    elif kind < 0.8:
        cv2.circle(image, start, int(random.integers(2, size // 3)), colour, int(random.choice([-1, 2])), cv2.LINE_AA)
    else:
        _write(image, start[1], int(random.integers(1, 5)), size / random.uniform(4, 11), colour, random)


def page_of_text(size: int, random: np.random.Generator) -> Array:
    """Letters are made of strokes, as robots are, and large ones are the likeliest thing to be taken for one."""
    paper = random_colour(random) if random.random() < 0.4 else np.full(3, 255.0 * random.integers(2))
    image = np.full((size, size, 3), paper, dtype=np.uint8)
    line_height = size * np.exp(random.uniform(-1.8, 0.3))
    lines = 9 if random.random() < 0.7 else 1
    top = random.uniform(0, line_height) if lines > 1 else random.uniform(0.55, 0.85) * size
    _write(image, int(top), lines, line_height, ((paper < 128) * 255.0).tolist(), random)
    return image


def _write(
    image: Array, top: int, lines: int, line_height: float, colour: list[float], random: np.random.Generator
) -> None:
    left, weight = -int(random.uniform(0, line_height)), int(random.integers(1, 4))
    for line in range(lines):
        text = "".join(random.choice(list(string.ascii_letters + string.digits + "     "), 16))
        origin = left, int(top + line * line_height)
        cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, line_height / 32, colour, weight, cv2.LINE_AA)


def degrade(image: Array, size: int, random: np.random.Generator) -> Array:
    """Resize to `size`, and add what recording does: bars and edges, blur, noise and compression."""
    if random.random() < 0.25:
        edge = np.rot90(image, int(random.integers(4)))
        edge[: random.integers(1, len(image) // 5)] = 0 if random.random() < 0.7 else random_colour(random)
    if random.random() < 0.15:
        image = cv2.add(image, random.integers(0, random.integers(4, 40), image.shape, dtype=np.uint8))
    if random.random() < 0.6:
        _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 95))])
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    image = cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA if len(image) > size else cv2.INTER_LINEAR)
    return cv2.GaussianBlur(image, (5, 5), random.uniform(0.4, 1.1)) if random.random() < 0.25 else image
