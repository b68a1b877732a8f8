"""A robot's kinematics as plain arrays.

A *pose* is the vector `[x, y, z, yaw, roll, pitch, *joints]` of the root link and the joints below it.
The six root coordinates are treated as joints too (three slides, three hinges), so that one chain
describes a cart on a rail, a planar walker and a free body.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ifo.arrays import Array

X, Y, Z, YAW, ROLL, PITCH = range(6)
ROOT = 6
ROOT_NAMES = ("x", "y", "height", "yaw", "roll", "pitch")
# Roll is the middle rotation, so that pitch has the whole circle free of gimbal lock.
ROOT_AXES = np.eye(3)[[0, 1, 2, 2, 0, 1]]
ROOT_EULER = "ZXY"


def wrap(angles: Array) -> Array:
    return (angles + np.pi) % (2 * np.pi) - np.pi


@dataclass(frozen=True, eq=False)
class Skeleton:
    """D coordinates and K keypoints, placed as they are when the whole pose is zero."""

    names: tuple[str, ...]
    parents: Array  # [D] index of the coordinate before this one, or -1
    hinged: Array  # [D] bool: a rotation, not a slide
    axes: Array  # [D, 3]
    anchors: Array  # [D, 3] a point on each axis
    limits: Array  # [D, 2], infinite where there is none
    movable: Array  # [D] bool: false for root coordinates that the robot lacks
    rest: Array  # [D] a pose at the start of an episode
    keypoints: Array  # [K, 3]
    carriers: Array  # [K] the last coordinate that moves each keypoint
    bones: Array  # [B, 2] the keypoints at the ends of each visible shape
    bone_radii: Array  # [B]
    bone_links: Array  # [B] PyBullet link index

    @cached_property
    def moves(self) -> Array:
        """[K, D] bool: whether a coordinate moves a keypoint."""
        lineage = np.eye(len(self.names), dtype=bool)
        for index, parent in enumerate(self.parents):
            if parent >= 0:
                lineage[index] |= lineage[parent]
        return lineage[self.carriers]

    @cached_property
    def keypoint_radii(self) -> Array:
        radii = np.zeros(len(self.keypoints))
        np.maximum.at(radii, self.bones, self.bone_radii[:, None])
        return radii

    @cached_property
    def size(self) -> float:
        """The body's longest extent at rest, in metres."""
        return float(np.ptp(self.points(self.rest[None])[0], axis=0).max() + 2 * self.bone_radii.min())

    @cached_property
    def circular(self) -> Array:
        """[D] bool: hinges that can turn all the way round."""
        return self.hinged & np.isinf(self.limits[:, 0])

    @property
    def on_ground(self) -> bool:
        """Whether the body is free to fall, and so stands on the floor."""
        return bool(self.movable[Z])

    def difference(self, later: Array, earlier: Array) -> Array:
        """`later - earlier` for poses [..., D], the short way round on hinges that turn freely."""
        change = later - earlier
        change[..., self.circular] = wrap(change[..., self.circular])
        return change

    def unwrap(self, poses: Array) -> Array:
        """Poses [T, D] without jumps of a full turn."""
        return np.where(self.circular, np.unwrap(poses, axis=0), poses)

    def points(self, poses: Array) -> Array:
        """World keypoints [T, K, 3] of poses [T, D]."""
        return self._carry(*self._frames(poses))

    def clearance(self, poses: Array) -> Array:
        """[T, K] the height of the body's surface above z = 0 at each keypoint."""
        return self.points(poses)[..., 2] - self.keypoint_radii

    def points_and_jacobian(self, poses: Array) -> tuple[Array, Array]:
        """Keypoints [T, K, 3] and their derivatives by the pose [T, K, D, 3]."""
        rotations, shifts = self._frames(poses)
        points = self._carry(rotations, shifts)
        axes = (rotations @ self.axes[..., None])[..., 0]
        anchors = (rotations @ self.anchors[..., None])[..., 0] + shifts
        turning = np.cross(axes[:, None], points[:, :, None] - anchors[:, None])
        return points, np.where(self.hinged[:, None], turning, axes[:, None]) * self.moves[..., None]

    def _carry(self, rotations: Array, shifts: Array) -> Array:
        return (rotations[:, self.carriers] @ self.keypoints[..., None])[..., 0] + shifts[:, self.carriers]

    def _frames(self, poses: Array) -> tuple[Array, Array]:
        """The rigid motion up to each coordinate, as a product of exponentials: [T, D, 3, 3], [T, D, 3]."""
        cross = np.cross(np.eye(3), self.axes[:, None])
        angles = (poses * self.hinged)[..., None, None]
        rotations = np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross)
        shifts = self.anchors - (rotations @ self.anchors[..., None])[..., 0]
        shifts += (poses * ~self.hinged)[..., None] * self.axes
        for index, parent in enumerate(self.parents):
            if parent >= 0:
                above = rotations[:, parent]
                shifts[:, index] = (above @ shifts[:, index, :, None])[..., 0] + shifts[:, parent]
                rotations[:, index] = above @ rotations[:, index]
        return rotations, shifts
