"""A gait that is beyond a planar robot, as one that it can aim for: the same outline, at a gentler pace."""

from dataclasses import dataclass, replace

import numpy as np

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.embed.pose.space import PoseSpace
from ifo.sim.skeleton import Skeleton, X, Z
from ifo.sim.symmetry import symmetries

GENTLE_FROUDE = 0.26  # a speed, over √(gravity × size)
PLACE_PRECISION, MOVE_PRECISION = 0.045, 0.035  # in body sizes


@dataclass(frozen=True, eq=False)
class OutlineSpace(PoseSpace):
    """It compares where the ends of the limbs are, so other angles may draw a like picture."""

    def outlines(self, poses: Array) -> Array:
        """[..., 2K] the keypoints as seen from the side, about their centre."""
        points = self.skeleton.points(poses.reshape(-1, poses.shape[-1]))[..., [X, Z]]
        return (points - points.mean(1, keepdims=True)).reshape(*poses.shape[:-1], 2 * points.shape[1])

    def features(self, before: Array, after: Array) -> Array:
        first = self.outlines(before)
        return np.concatenate([first, self.outlines(after) - first, (after - before)[..., [X]]], axis=-1)

    def precision(self) -> Array:
        count = 2 * len(self.skeleton.keypoints)
        return self.skeleton.size * np.repeat([PLACE_PRECISION, MOVE_PRECISION], [count, count + 1])

    def travel(self) -> Array:
        return np.arange(len(self.precision())) == len(self.precision()) - 1


def gentle_speed(skeleton: Skeleton, shown_speed: float) -> float:
    most = GENTLE_FROUDE * np.sqrt(9.8 * skeleton.size)
    return float(np.clip(shown_speed, -most, most))


def eased(shown: Demonstration, skeleton: Skeleton, speed_share: float) -> Demonstration:
    """At a share of the speed, and with look-alike limbs free to take each other's part."""
    scale = np.where(np.arange(len(skeleton.names)) == X, speed_share, 1)
    stretches = [
        replace(stretch, rows=symmetry.apply(stretch.rows) * scale)
        for stretch in shown.stretches
        for symmetry in symmetries(skeleton)
    ]
    return replace(shown, space=OutlineSpace(skeleton, skeleton.movable), stretches=stretches)
