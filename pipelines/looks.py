"""Film a policy with PyBullet's renderer under random cameras, colours, floors and recording faults.

None of this shares code with the images that train the encoder, so it is fit to test it.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pybullet_data
from scipy import ndimage

from ifo.arrays import Array
from ifo.sim.body import body_ids
from ifo.sim.bullet import bullet, quiet
from ifo.sim.camera import Camera
from ifo.sim.episodes import Agent, Stage

PHOTOGRAPHS = (
    "table/table.png",
    "tex256.png",
    "checker_grid.jpg",
    "uvmap.png",
    "heightmaps/wm_height_out.png",
)


def restyled_frames(
    stage: Stage, policy: Agent, seed: int, seconds: float, poses: list[Array], clear: bool = False
) -> Iterator[Array]:
    """Frames at 30 fps of one episode in a look drawn from `seed`. Appends each frame's true pose to `poses`.

    Left to chance, some robots are camouflaged. With `clear`, the floor is mild and the robot stands out from it.
    """
    random = np.random.default_rng(seed)
    body, skeleton = stage.task.robot()
    palette = random.uniform(0.05, 1, (random.choice([1, 2, 9]), 3))
    shades = None
    if clear:
        floor = random.uniform(50, 205, 3)
        shades = floor - 25, floor + 25
        while (alike := np.linalg.norm(255 * palette - floor, axis=1) < 130).any():
            palette[alike] = random.uniform(0, 1, (alike.sum(), 3))
    for index, link in enumerate(skeleton.bone_links):
        colour = [*palette[index * len(palette) // len(skeleton.bone_links)], 1]
        bullet.changeVisualShape(body.id, link, rgbaColor=colour, physicsClientId=stage.client)
    if skeleton.on_ground:
        _restyle_floor(stage, random, shades)

    width, height = [(320, 240), (426, 240), (300, 300)][random.integers(3)]
    motion = random.choice(["following", "shaking", "fixed"])
    yaw, elevation = np.radians([random.uniform(-30, 30), random.uniform(5, 45)])
    share = random.uniform(0.22, 0.3) if motion == "fixed" or not skeleton.on_ground else random.uniform(0.25, 0.7)
    focal = height * random.uniform(0.85, 1.5)
    distance = focal * skeleton.size / (share * height)
    aside = random.uniform(-0.3, 0.3, 3) * (1 - share) * skeleton.size / share * [1, 0, 0.6]
    light, sky, bars = (
        random.normal(size=3) * 40 + [0, -40, 100],
        random.uniform(0, 255, 3),
        int(random.integers(2)) * 24,
    )
    shake = np.zeros(3)

    def picture() -> Array:
        nonlocal shake
        pose = stage.pose()
        poses.append(pose)
        target = np.array([pose[0], pose[1], 0.6 * skeleton.rest[2]]) + aside
        if motion == "fixed" or not skeleton.on_ground:
            # A fixed camera is moved, with a cut, whenever the robot would leave its picture.
            reach = 0.55 * skeleton.size / share
            target[:2] = (
                (np.floor(pose[0] / reach) + 0.5) * reach if skeleton.on_ground else 0,
                np.round(pose[1] / 2) * 2,
            )
        shake = 0.7 * shake + random.normal(0, 0.008 * skeleton.size, 3) * (motion == "shaking")
        colours, _, links = Camera.aimed(target + shake, distance, yaw, elevation, focal, width, height).render(
            stage.client, light
        )
        frame = np.where(links[..., None] == -2, sky.astype(np.uint8), colours)
        return np.pad(frame, ((0, 0), (bars, bars), (0, 0)))

    return stage.film(policy, seed, seconds, 30, picture)


def _restyle_floor(stage: Stage, random: np.random.Generator, shades: tuple[Array, Array] | None) -> None:
    photograph = cv2.imread(str(Path(pybullet_data.getDataPath(), random.choice(PHOTOGRAPHS))), cv2.IMREAD_GRAYSCALE)
    assert photograph is not None
    grey = cv2.equalizeHist(cv2.resize(photograph, (128, 128), interpolation=cv2.INTER_AREA))[..., None] / 255
    dark, light = shades or (random.uniform(0, 130, 3), random.uniform(110, 255, 3))
    grey = ndimage.gaussian_filter(grey, (2, 2, 0)) if shades else grey
    with tempfile.TemporaryDirectory() as folder, quiet():
        cv2.imwrite(f"{folder}/floor.png", (dark + grey * (light - dark)).astype(np.uint8))
        texture = bullet.loadTexture(f"{folder}/floor.png", stage.client)
    for other in body_ids(stage.client):
        if other != stage.task.robot()[0].id:
            bullet.changeVisualShape(other, -1, textureUniqueId=texture, physicsClientId=stage.client)
