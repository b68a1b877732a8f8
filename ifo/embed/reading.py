"""What an encoder makes of one clip, frame by frame."""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from ifo.arrays import Array


class Status(IntEnum):
    USED = 0
    ABSENT = 1
    OTHER_ROBOT = 2
    UNREADABLE = 3
    TOO_SHORT = 4
    FACES_LEFT = 5
    RIGID = 6


class Travel(IntEnum):
    """What showed the body's motion over the ground."""

    UNKNOWN = 0
    FLOOR = 1
    FIXED_CAMERA = 2
    FEET = 3


SKIP_REASONS = {
    Status.ABSENT: "no body in view",
    Status.OTHER_ROBOT: "the body looks like another robot",
    Status.UNREADABLE: "the body does not fit the robot's skeleton",
    Status.TOO_SHORT: "too short between cuts or resets",
    Status.FACES_LEFT: "the body faces left: add --mirror",
    Status.RIGID: "a doubtful shape that never bends",
}
TRAVEL_SOURCES = {
    Travel.UNKNOWN: "unreadable",
    Travel.FLOOR: "the motion of the scenery",
    Travel.FIXED_CAMERA: "the motion across a fixed picture",
    Travel.FEET: "the planted foot, roughly",
}


@dataclass(frozen=True, eq=False)
class Reading:
    """One row for each frame that was looked at; repeated frames have none."""

    seconds: Array  # [T] real time
    status: Array  # [T] a `Status`
    begins: Array  # [T] bool: this frame does not continue the motion of the one before
    embeddings: Array  # [T, E]
    confidence: Array  # [T] from 0 to 1
    travel: Array  # [T] a `Travel`
    pixels: Array  # [T, K, 2] the fitted keypoints, in frame widths

    @classmethod
    def join(cls, parts: list[Reading]) -> Reading:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def stretches(self) -> list[Array]:
        """The row indices of each unbroken motion."""
        used = np.flatnonzero(self.status == Status.USED)
        return [rows for rows in np.split(used, np.flatnonzero(self.begins[used])) if len(rows)]
