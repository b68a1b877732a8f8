"""Find the body in a frame, and follow it through a clip."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
import torch

from ifo.arrays import Array
from ifo.embed.ahead import ahead
from ifo.embed.pose.crops import CROP, MARGIN, box_around, cut, pixels_per_metre, to_frame, vivid
from ifo.embed.pose.network import KeypointNetwork, Outputs, agreed, flipped_back, for_inference, peaks
from ifo.sim.skeleton import Skeleton
from ifo.sim.symmetry import look_alikes, mirrorings

CHUNK_SECONDS = 0.3  # frames this close together go through the network as one batch
MAX_CHUNK = 10
CHUNKS_AHEAD = 5  # so that decoding goes on during a search
SEEN = 0.5  # the least confidence at which a body counts as found
CLEAR, FLAWLESS = 0.95, 0.985  # the confidence that a second opinion would not better, and a closer look
CLOSER = np.array([0.02, 0.02, -0.07])  # that look's box less the usual one, in sides
SHORT_BONE = 0.145  # in body sizes: it spans so few pixels that its angle gains by that look
MIRROR_SECONDS = 2.0  # between looks at the flipped picture
SEARCH_SECONDS = 0.25, 1.0  # the first and the longest wait between searches while no body is found
SMALLEST_PIXELS, SMALLEST_SHARE = 24, 0.12  # a body's size, and its share of the frame's shorter side
# Shares of the frame's height, as searched. The small ones take most of the tiles, and a clear large body spares them.
BODY_HEIGHTS = (0.8, 0.55, 0.37), (0.25, 0.17)


@dataclass(frozen=True, eq=False)
class Sighting:
    seconds: float
    grey: Array  # the whole frame
    mirrored: float  # confidence × identity for the flipped picture, if that can differ
    crop: Array  # in colour, and its box
    box: Array
    pixels: Array  # [K, 2]
    weights: Array  # [K] the probability of each keypoint's place
    confidence: float
    identity: float  # the probability that this is the right robot


@dataclass(frozen=True, eq=False)
class Looks:
    """The network's answers for N boxes."""

    crops: Array
    boxes: Array
    pixels: Array
    weights: Array
    confidence: Array
    identity: Array

    @property
    def likelihood(self) -> Array:
        """Another robot still counts for something, so that it can be named as the reason for a refusal."""
        return self.confidence * (0.3 + self.identity)


class Finder:
    def __init__(self, network: KeypointNetwork, skeleton: Skeleton, device: torch.device) -> None:
        self.network, self.skeleton, self.device = for_inference(network).to(device), skeleton, device
        self.look_alikes = look_alikes(skeleton)
        lengths = np.linalg.norm(np.diff(skeleton.keypoints[skeleton.bones], axis=1), axis=-1)
        self.has_short_bones = ((lengths > 0) & (lengths < SHORT_BONE * skeleton.size)).any()
        self.mirrorings = torch.as_tensor(mirrorings(skeleton), device=device)

    def follow(self, frames: Iterable[tuple[float, Array]]) -> Iterator[Sighting]:
        """A sighting for every frame, of confidence below SEEN where there is no body."""
        box, velocity, box_seconds = None, np.zeros(3), 0.0
        next_search, wait = -np.inf, SEARCH_SECONDS[0]
        next_mirror, mirrored = -np.inf, 0.0
        for seconds, images in ahead(_chunks(frames), CHUNKS_AHEAD):
            looks = self._nothing(len(images))
            if box is not None:
                looks = self._look_twice(images, box + np.outer(seconds - box_seconds, velocity))
                self._chain(looks, images, range(len(images)), box)
            if looks.confidence[-1] < SEEN and seconds[-1] >= next_search:
                next_search, wait = seconds[-1] + wait, min(2 * wait, SEARCH_SECONDS[1])
                if (found := self.search(images[-1])) is not None:
                    next_mirror = -np.inf
                    self._chain(looks, images, reversed(range(len(images))), found)
            if self.has_short_bones:
                self._look_closer(looks, images)
            seen = np.flatnonzero(looks.confidence >= SEEN)
            if len(seen) and seen[-1] == len(images) - 1:
                next_search, wait = -np.inf, SEARCH_SECONDS[0]
                boxes = box_around(self.skeleton, looks.pixels[seen])
                step = np.diff(boxes[:, 0]) / np.diff(seconds[seen])
                velocity = np.array([np.median(step) if len(step) else 0, 0, 0])
                side = np.median(boxes[-5:, 2])
                box, box_seconds = np.append(boxes[-1, :2], side), seconds[-1]
            else:
                velocity = np.zeros(3)
            if len(seen) and seconds[0] >= next_mirror:
                mirrored = self._mirrored(images[seen[0]], looks.pixels[seen[0]])
                next_mirror = seconds[0] + MIRROR_SECONDS
            for index, image in enumerate(images):
                yield Sighting(
                    seconds=seconds[index],
                    grey=cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
                    mirrored=mirrored,
                    crop=looks.crops[index],
                    box=looks.boxes[index],
                    pixels=looks.pixels[index],
                    weights=looks.weights[index],
                    confidence=looks.confidence[index],
                    identity=looks.identity[index],
                )

    def search(self, image: Array) -> Array | None:
        """The box around the likeliest body anywhere in a frame, from overlapping tiles at several sizes."""
        height, width = image.shape[:2]
        box, best = None, 0.0
        for shares in BODY_HEIGHTS:
            tiles = []
            for side in MARGIN * np.array(shares) * height:
                xs, ys = (np.linspace(0, length, 2 + int(1.7 * length / side)) for length in (width, height))
                tiles += [(x, y, side) for x in (xs[1:] + xs[:-1]) / 2 for y in (ys[1:] + ys[:-1]) / 2]
            looks = self.look([image] * len(tiles), np.array(tiles), closely=False)
            for keep in (6, 3):
                likeliest = np.argsort(-looks.likelihood)[:keep]
                looks = self.look([image] * len(likeliest), self._reframed(looks.pixels[likeliest]))
            winner = int(looks.likelihood.argmax())
            if looks.confidence[winner] >= SEEN and looks.likelihood[winner] > best:
                box, best = self._reframed(looks.pixels[winner]), looks.likelihood[winner]
                if min(looks.confidence[winner], looks.identity[winner]) > CLEAR:
                    break
        return box

    @torch.inference_mode()
    def look(self, images: list[Array], boxes: Array, closely: bool = True) -> Looks:
        """To look `closely` is to get a second opinion on a doubtful body."""
        crops = np.array([cut(image, box) for image, box in zip(images, boxes, strict=True)])
        outputs = self._outputs(crops)
        pixels, weights = self._keypoints(outputs)
        if closely and SEEN / 2 < weights.mean() < CLEAR:
            outputs = agreed(outputs, self._second_opinion(crops, outputs))
            pixels, weights = self._keypoints(outputs)
        pixels = to_frame(pixels, boxes)
        # At a few pixels, a letter or a speck can pass for any robot.
        sizes = self.skeleton.size * pixels_per_metre(self.skeleton, pixels)
        large = sizes > max(SMALLEST_PIXELS, SMALLEST_SHARE * min(images[0].shape[:2]))
        identity = outputs[2].sigmoid().cpu().numpy()
        return Looks(crops, np.array(boxes), pixels, weights, weights.mean(1) * large, identity)

    def _outputs(self, crops: Array) -> Outputs:
        parts = [self.network(part.to(self.device)) for part in torch.from_numpy(crops).split(16)]
        log_probabilities, places, identity = map(torch.cat, zip(*parts, strict=True))
        return log_probabilities, places, identity

    def _second_opinion(self, crops: Array, first: Outputs) -> Outputs:
        """In vivid colours and, if the robot has no front, in a mirror, so that it errs in other ways."""
        crops = np.array([vivid(crop) for crop in crops])
        if not len(self.mirrorings):
            return self._outputs(crops)
        return flipped_back(self._outputs(crops[:, :, ::-1].copy()), self.mirrorings, first)

    def _keypoints(self, outputs: Outputs) -> tuple[Array, Array]:
        candidates, masses = (result.cpu().numpy().astype(float) for result in peaks(*outputs[:2]))
        pixels, weights = candidates[:, :, 0].copy(), masses[:, :, 0].copy()
        for group in self.look_alikes:
            pixels[:, group], weights[:, group] = _distinct(candidates[:, group], masses[:, group])
        return pixels, weights

    def _look_twice(self, images: list[Array], boxes: Array) -> Looks:
        """Look again wherever the first look shows that its box was off."""
        looks = self.look(images, boxes)
        better = self._reframed(looks.pixels)
        offsets = np.abs(better - boxes) / boxes[:, 2:]
        again = np.flatnonzero((offsets > [0.12, 0.12, 0.17]).any(1) & (looks.confidence > SEEN / 2))
        if len(again):
            self._improve(looks, again, self.look([images[index] for index in again], better[again]))
        return looks

    def _look_closer(self, looks: Looks, images: list[Array]) -> None:
        """Average each keypoint with its place in a tighter crop, which errs differently, if the two agree."""
        rows = np.flatnonzero((looks.confidence >= SEEN) & (looks.confidence < FLAWLESS))
        if len(rows):
            boxes = self._reframed(looks.pixels[rows])
            closer = self.look([images[row] for row in rows], boxes + boxes[:, 2:] * CLOSER)
            change = closer.pixels - looks.pixels[rows]
            shares = closer.weights**4 / (closer.weights**4 + looks.weights[rows] ** 4 + 1e-9)
            looks.pixels[rows] += change * (shares * (np.linalg.norm(change, axis=-1) < 0.05 * boxes[:, 2:]))[..., None]

    def _chain(self, looks: Looks, images: list[Array], order: Iterable[int], box: Array) -> None:
        """Look again at doubtful frames, each from its neighbour's box: a fast body outruns a batch's guess."""
        usual, failures = looks.confidence.max(), 0
        for index in order:
            if looks.confidence[index] < max(SEEN, usual - 0.12):
                self._improve(looks, np.array([index]), self._look_twice([images[index]], box[None]))
            if looks.confidence[index] >= SEEN:
                box = self._reframed(looks.pixels[index])
            elif (failures := failures + 1) > 2:
                return

    def _mirrored(self, image: Array, pixels: Array) -> float:
        if len(self.mirrorings):
            return 0.0
        box = self._reframed(pixels)
        looks = self.look([cv2.flip(image, 1)], np.array([[image.shape[1] - 1 - box[0], *box[1:]]]))
        return float(looks.confidence[0] * looks.identity[0])

    def _reframed(self, pixels: Array) -> Array:
        return np.maximum(box_around(self.skeleton, pixels), [-np.inf, -np.inf, 24])

    def _nothing(self, count: int) -> Looks:
        keypoints = len(self.skeleton.keypoints)
        numbers = (np.zeros((count, *shape)) for shape in ((3,), (keypoints, 2), (keypoints,), (), ()))
        return Looks(np.zeros((count, CROP, CROP, 3), np.uint8), *numbers)

    @staticmethod
    def _improve(looks: Looks, rows: Array, others: Looks) -> None:
        better = others.confidence > looks.confidence[rows] - 0.02
        for name, field in vars(looks).items():
            field[rows[better]] = getattr(others, name)[better]


def _distinct(candidates: Array, masses: Array) -> tuple[Array, Array]:
    """Places [N, G, 2] and weights for G keypoints that look alike, from two candidates [N, G, 2, 2] each.

    A network that cannot decide which leg is which splits both heatmaps over both legs. A keypoint whose
    best place is already taken then gets its second, and either place is as certain as both together.
    """
    pixels = candidates[:, :, 0].copy()
    for member in range(1, candidates.shape[1]):
        taken = np.linalg.norm(candidates[:, member, :, None] - pixels[:, None, :member], axis=-1).min(-1) < 3
        switch = taken[:, 0] & ~taken[:, 1] & (masses[:, member, 1] > 0.1)
        pixels[switch, member] = candidates[switch, member, 1]
    close = np.linalg.norm(pixels[:, :, None, None] - candidates[:, None], axis=-1) < 3
    return pixels, np.minimum((close * masses[:, None]).sum((2, 3)), masses.sum(-1))


def _chunks(frames: Iterable[tuple[float, Array]]) -> Iterator[tuple[Array, list[Array]]]:
    remaining = iter(frames)
    for first in remaining:
        chunk = [first]
        for frame in islice(remaining, MAX_CHUNK - 1):
            chunk.append(frame)
            if frame[0] - first[0] >= CHUNK_SECONDS - 1e-3:
                break
        yield np.array([seconds for seconds, _ in chunk]), [image for _, image in chunk]
