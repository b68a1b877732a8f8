"""Training images for the keypoint network: the robot in random poses, cameras, colours and scenery."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from ifo.arrays import Array
from ifo.embed.pose.crops import CROP, box_around
from ifo.embed.pose.scenery import background, degrade, page_of_text, random_colour
from ifo.sim.body import isolate
from ifo.sim.camera import Camera
from ifo.sim.skeleton import PITCH, ROLL, ROOT, YAW, Skeleton
from ifo.sim.symmetry import symmetries
from ifo.sim.task import Task, make_env

EMPTY_SHARE, DECOY_SHARE = 0.12, 0.15
SUBPIXEL_BITS = 4


class Sample(NamedTuple):
    image: Array  # [CROP, CROP, 3]
    pixels: Array  # [K, 2]; far outside the crop when there is no body
    is_robot: bool
    is_decoy: bool  # another robot, whose keypoints have no right answer


def random_poses(skeleton: Skeleton, count: int, random: np.random.Generator) -> Array:
    """Poses at the origin, from near rest to a little past the joint limits, where other simulators go."""
    lower, upper = np.where(np.isinf(skeleton.limits), skeleton.hinged[:, None] * [-np.pi, np.pi], skeleton.limits).T
    slack = np.where(skeleton.hinged, 0.15, 0.0)
    rest = np.where(skeleton.circular, 0, skeleton.rest)
    anywhere = random.uniform(np.minimum(lower, rest) - slack, np.maximum(upper, rest) + slack, (count, len(rest)))
    # A joint that may bend a long way one way spends most of its time near the straight end.
    centre = np.where(upper - lower > 2, rest, (lower + upper) / 2)
    reach = np.minimum(random.uniform(0.1, 1.7, (count, 1)), 1) * random.uniform(0.7, 1, (count, len(rest))) ** (
        upper - lower > 2
    )
    poses = centre + reach * (anywhere - centre) + slack * random.normal(size=anywhere.shape)
    # Gaits press joints against their stops: either stop of a short range, or the near one of a long range.
    stops = np.where(upper - lower > 2, np.clip(rest, lower, upper), np.where(anywhere > centre, upper, lower))
    poses = np.where(random.random(poses.shape) < 0.25, stops + 0.5 * slack * random.normal(size=poses.shape), poses)
    poses[:, skeleton.circular] += np.pi * (random.random((count, skeleton.circular.sum())) < 0.15)
    # Limbs that look alike often move together, and are hardest to read when they do.
    together = random.uniform(0.3, 0.5, (count, 1)) * (random.random((count, 1)) < 0.3)
    poses += together * (symmetries(skeleton)[-1].apply(poses) - poses)
    poses[:, YAW] = random.uniform(-np.pi, np.pi, count)
    poses[:, [ROLL, PITCH]] = random.normal(size=(count, 2)) * (0.15 if skeleton.movable[YAW] else 0.33)
    poses[:, [ROLL, PITCH]] *= np.where(random.random((count, 1)) < 0.1, 3, 1)
    poses[:, :YAW] = 0
    return poses * skeleton.movable


class Model:
    """A robot alone in a scene of its own."""

    def __init__(self, task: Task) -> None:
        self.body, self.skeleton = task.robot()
        self.env, client = make_env(task.spec)
        self.client = client or 0
        isolate(self.body, self.client)

    def render(self, image: Array, pose: Array, camera: Camera, colours: Array, random: np.random.Generator) -> None:
        self.body.place(self.client, pose)
        lit, _, links = camera.render(self.client, random.normal(size=3) * 60 + [0, -50, 80])
        inside = links > -2
        if random.random() < 0.25:
            image[inside] = lit[inside]  # the model's own colours
            return
        by_link = np.zeros((self.skeleton.bone_links.max() + 2, 3))
        by_link[self.skeleton.bone_links] = colours
        shade = lit[inside].max(-1, keepdims=True) / 230
        image[inside] = np.clip(by_link[links[inside]] * shade, 0, 255)


class Studio:
    """Draws half its robots with PyBullet, and half as smooth capsules of altered proportions."""

    def __init__(self, task: Task, decoys: list[Task], seed: tuple[int, ...]) -> None:
        self.model = Model(task)
        self.decoys = [Model(decoy) for decoy in decoys]
        # Decoys are shown more often the easier they are to mistake for the robot.
        own = self.model.skeleton
        likeness = np.array(
            [(1 + 2 * (decoy.skeleton.movable[:ROOT] == own.movable[:ROOT]).all()) for decoy in self.decoys]
        )
        self.decoy_shares = likeness / likeness.sum()
        self.random = np.random.default_rng(seed)

    def samples(self, count: int) -> list[Sample]:
        return [self._sample() for _ in range(count)]

    def _sample(self) -> Sample:
        random = self.random
        kind = random.random()
        is_empty, is_decoy = kind < EMPTY_SHARE, kind > 1 - DECOY_SHARE
        model = self.decoys[random.choice(len(self.decoys), p=self.decoy_shares)] if is_decoy else self.model
        skeleton, rendered = model.skeleton, random.random() < 0.5
        pose = random_poses(skeleton, 1, random)
        pose[:, :YAW] = np.where(skeleton.movable[:YAW], 0, skeleton.rest[:YAW])
        points = (skeleton if rendered else _reproportioned(skeleton, random)).points(pose)[0]
        camera, yaw = _random_camera(skeleton, points, is_decoy and random.random() < 0.3, random)

        floor = (points[:, 2] - skeleton.keypoint_radii).min() - skeleton.size * random.exponential(0.04)
        floor -= 0 if skeleton.on_ground else skeleton.size * random.uniform(0, 3)
        image = background(camera, floor, skeleton.size, random)
        if is_empty and random.random() < 0.65:
            image = page_of_text(camera.width, random)
        if not is_empty:
            colours = _random_colours(len(skeleton.bones), random)
            _draw_surroundings(image, skeleton, points, camera, floor, colours, random)
            if rendered:
                model.render(image, pose[0], camera, colours, random)
            else:
                radii = skeleton.bone_radii * random.uniform(0.7, 1.35) * random.uniform(0.85, 1.15, len(colours))
                _draw_capsules(image, camera, points[skeleton.bones], radii, colours, random)

        if is_empty or is_decoy:
            pixels = np.full((len(self.model.skeleton.keypoints), 2), -float(CROP))
        else:
            labelling = symmetries(skeleton)[
                int(canonical_symmetry(skeleton, Rotation.from_euler("z", -yaw).apply(points)))
            ]
            pixels = (camera.project(points[labelling.keypoints]) + 0.5) * CROP / camera.width - 0.5
        return Sample(degrade(image, CROP, random), pixels.astype(np.float32), not (is_empty or is_decoy), is_decoy)


def _reproportioned(skeleton: Skeleton, random: np.random.Generator) -> Skeleton:
    """Each link stretched about the joint that it hangs from."""
    stretch = np.exp(random.normal(0, 0.1, len(skeleton.names)))
    anchors = skeleton.anchors.copy()
    for joint in range(ROOT, len(anchors)):
        parent = skeleton.parents[joint]
        anchors[joint] = anchors[parent] + stretch[parent] * (skeleton.anchors[joint] - skeleton.anchors[parent])
    carriers = skeleton.carriers
    keypoints = anchors[carriers] + stretch[carriers, None] * (skeleton.keypoints - skeleton.anchors[carriers])
    return replace(skeleton, anchors=anchors, keypoints=keypoints)


def _random_camera(
    skeleton: Skeleton, points: Array, close_up: bool, random: np.random.Generator
) -> tuple[Camera, float]:
    """A camera whose whole picture is a crop, framed about as well as the tracker frames it, and its yaw."""
    yaw, elevation = np.radians([random.triangular(-50, 0, 50), random.triangular(-12, 22, 62)])
    distance = max(skeleton.size * np.exp(random.uniform(0.4, 1.8)), 1.5 * np.ptp(points, axis=0).max())
    target = (points.min(0) + points.max(0)) / 2
    unit = Camera.aimed(target, distance, yaw, elevation, 1, 1, 1)
    box = box_around(skeleton, unit.project(points))
    centre, side = box[:2], box[2]
    searching = random.random() < 0.25
    side *= np.exp(random.uniform(-0.2, 0.45) if searching else random.normal(0, 0.08))
    centre += side * (random.uniform(-0.28, 0.28, 2) if searching else random.normal(0, 0.045, 2))
    if close_up:  # one limb of another robot can pass for a whole one of this
        centre, side = (
            unit.project(points[random.integers(len(points), size=3)]).mean(0),
            side * random.uniform(0.35, 0.8),
        )
    size = int(random.choice([48, 64, 80, 96, 128]))
    target = target + distance * centre @ unit.rotation[:2]
    return Camera.aimed(target, distance, yaw, elevation, size / side, size, size), yaw


def canonical_symmetry(skeleton: Skeleton, points: Array) -> Array:
    """[...] for keypoints [..., K, 3]: the labelling nearest to a robot that faces +x, first limb behind."""
    template = skeleton.keypoints + np.outer(np.arange(len(skeleton.keypoints)), [1e-4, 0, 0])
    orders = np.array([symmetry.keypoints for symmetry in symmetries(skeleton)])
    return (points[..., orders, :] * template).sum((-2, -1)).argmax(-1)


def _random_colours(count: int, random: np.random.Generator) -> Array:
    """One colour, two in runs (as for two legs), a repeating few, or all different."""
    palette = np.array([random_colour(random) for _ in range(count)])
    indices = np.arange(count)
    schemes = [indices * 0, indices >= random.integers(count), indices % 4, indices]
    return palette[schemes[random.choice(4, p=[0.35, 0.2, 0.2, 0.25])].astype(int)]


def _draw_surroundings(
    image: Array,
    skeleton: Skeleton,
    points: Array,
    camera: Camera,
    floor: float,
    colours: Array,
    random: np.random.Generator,
) -> None:
    """What comes with the body but is not part of it: a rail, a shadow, a reflection."""
    if not skeleton.on_ground and random.random() < 0.8:
        rail = points[0] * [0, 1, 1] + np.outer(random.uniform(0.2, 1.2, 2) * [-1, 1], [skeleton.size, 0, 0])
        colour = colours[0] if random.random() < 0.4 else random_colour(random)
        _draw_capsules(image, camera, rail[None], np.array([random.uniform(0.012, 0.03)]), colour[None], random)
    heights = points[:, 2:] - floor
    shadow = points + heights * [*random.normal(0, 0.4, 2), -1]
    for ghost, tint, share in ((shadow, 0, 0.3), (points - heights * [0, 0, 2], 1, 0.2)):
        if skeleton.on_ground and random.random() < share:
            layer = image.copy()
            _draw_capsules(layer, camera, ghost[skeleton.bones], skeleton.bone_radii, tint * colours, random)
            opacity = random.uniform(0.15, 0.55)
            cv2.addWeighted(layer, opacity, image, 1 - opacity, 0, dst=image)


def _draw_capsules(
    image: Array, camera: Camera, ends: Array, radii: Array, colours: Array, random: np.random.Generator
) -> None:
    """Capsules with `ends` [B, 2, 3], far to near, each dark at its rim and lit along one side."""
    depths = np.maximum((ends.mean(1) - camera.position) @ camera.rotation[2], 0.1)
    pixels, widths = camera.project(ends).clip(-999, 999), np.minimum(2 * radii * camera.focal / depths, 99)
    rim, lit_side = random.uniform(0.45, 1.05), random.normal(0, 0.1, 2)
    for bone in np.argsort(-depths + random.normal(0, 0.02, len(depths))):
        for share, brightness in ((1.0, rim), (0.6, (1 + rim) / 2), (0.25, 1.05)):
            start, end = (
                ((pixels[bone] + (1 - share) * widths[bone] * lit_side) * 2**SUBPIXEL_BITS).round().astype(int).tolist()
            )
            colour = np.minimum(colours[bone] * brightness, 255).tolist()
            cv2.line(image, start, end, colour, max(1, round(share * widths[bone] - 1)), cv2.LINE_AA, SUBPIXEL_BITS)
