"""Relabellings of a robot that no camera can tell apart: a walker's two legs, Ant's quarter turns."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from ifo.arrays import Array
from ifo.sim.skeleton import ROOT, ROOT_EULER, YAW, Skeleton

TOLERANCE = 0.01  # of the body's size


@dataclass(frozen=True, eq=False)
class Symmetry:
    """Turning the body by `turn` about its vertical axis lays part i on part `joints[i]` or `keypoints[i]`."""

    turn: float
    joints: Array  # [D]
    signs: Array  # [D]
    keypoints: Array  # [K]

    def apply(self, poses: Array) -> Array:
        """Poses [T, D] that look the same. Their keypoint k is where `keypoints[k]` was."""
        result = poses[:, self.joints] * self.signs
        if self.turn:
            turned = Rotation.from_euler(ROOT_EULER, poses[:, YAW:ROOT]) * Rotation.from_euler("z", self.turn)
            result[:, YAW:ROOT] = turned.as_euler(ROOT_EULER)
        return result


@cache
def symmetries(skeleton: Skeleton) -> list[Symmetry]:
    """All of them, the identity first."""
    turns = np.arange(12) * np.pi / 6 if skeleton.movable[YAW] else [0.0]
    return [symmetry for turn in turns for symmetry in _matches(skeleton, float(turn))]


@cache
def look_alikes(skeleton: Skeleton) -> list[list[int]]:
    """The groups of two or more keypoints that a symmetry exchanges."""
    images = np.array([symmetry.keypoints for symmetry in symmetries(skeleton)])
    return [list(group) for group in sorted({tuple(np.unique(column)) for column in images.T}) if len(group) > 1]


@cache
def mirrorings(skeleton: Skeleton) -> Array:
    """[S, K] the keypoint that each can become in a mirror. S is 0 for a robot that looks different facing left."""
    gaps = np.abs(skeleton.keypoints[:, None] * [-1, 1, 1] - skeleton.keypoints).max(-1)
    has_a_front = gaps.min(1).max() > TOLERANCE * skeleton.size
    twins = gaps.argmin(1)[np.array([symmetry.keypoints for symmetry in symmetries(skeleton)])]
    return twins[:0] if has_a_front else twins


def _matches(skeleton: Skeleton, turn: float) -> Iterator[Symmetry]:
    rotation = Rotation.from_euler("z", turn).as_matrix()
    # A robot that cannot turn is seen from the side, where a left leg hides a right one.
    visible = np.array([1, skeleton.movable[YAW], 1])

    def lands_on(point: Array, others: Array) -> Array:
        return np.abs((others - rotation @ point) * visible).max(-1) < TOLERANCE * skeleton.size

    def extend(joints: list[int], signs: list[float]) -> Iterator[Symmetry]:
        index = len(joints)
        if index == len(skeleton.names):
            fits = np.array([lands_on(point, skeleton.keypoints) for point in skeleton.keypoints])
            fits &= np.array(joints)[skeleton.carriers, None] == skeleton.carriers
            if fits.any(1).all():
                itself = np.eye(len(fits)) * 0.5  # where several fit, a keypoint stays itself
                yield Symmetry(turn, np.array(joints), np.array(signs), (fits * (1 + itself)).argmax(1))
            return
        for other in np.flatnonzero(lands_on(skeleton.anchors[index], skeleton.anchors)):
            alignment = skeleton.axes[other] @ rotation @ skeleton.axes[index]
            if (
                other >= ROOT
                and other not in joints
                and skeleton.parents[other] == joints[skeleton.parents[index]]
                and abs(alignment) > 0.99
                and np.allclose(np.sort(np.sign(alignment) * skeleton.limits[index]), skeleton.limits[other], atol=0.02)
            ):
                yield from extend([*joints, int(other)], [*signs, np.sign(alignment)])

    return extend(list(range(ROOT)), [1.0] * ROOT)
