"""A gait that is beyond the robot, redrawn as one that it can keep up."""

from dataclasses import replace

import numpy as np

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.sim.skeleton import PITCH, Skeleton, X, Z

WALKING_FROUDE = 0.38  # a brisk walk's speed, over √(gravity × size)
SLACK = 0.1  # radians: a joint that rests on its stop can correct the balance only one way


def walking_speed(skeleton: Skeleton, shown_speed: float) -> float:
    most = WALKING_FROUDE * np.sqrt(9.8 * skeleton.size)
    return float(np.clip(shown_speed, -most, most))


def eased(shown: Demonstration, skeleton: Skeleton, speed_share: float) -> Demonstration:
    """The same rhythm of a planar robot's joints, at a share of the speed, with no flight and no lean."""
    lower, upper = skeleton.limits.T
    slack = np.minimum(SLACK * skeleton.hinged, (upper - lower) / 4)

    def loosened(poses: Array) -> Array:
        return np.clip(poses, lower + slack, upper - slack)

    lean, stretches = _lean(skeleton, loosened(np.concatenate(shown.tracks))), []
    for stretch in shown.stretches:
        poses = loosened(stretch.rows)
        poses[:, X] *= speed_share
        poses[:, PITCH] -= lean
        poses[:, Z] -= skeleton.clearance(poses).min(1)
        stretches.append(replace(stretch, rows=poses))
    return shown.keeping(stretches)


def _lean(skeleton: Skeleton, poses: Array) -> float:
    """The mean angle from the vertical of the line from the lowest point to the middle of the body."""
    points = skeleton.points(poses)
    lowest = points[np.arange(len(poses)), skeleton.clearance(poses).argmin(1)]
    offset = (points[:, skeleton.bones].mean((1, 2)) - lowest).mean(0)
    return float(np.arctan2(offset[X], offset[Z]))
