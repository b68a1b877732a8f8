"""What a reward source is shown of the agent."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from ifo.arrays import Array
from ifo.sim.walkers import AnyBatch

IMAGE_SIZE = 64  # pixels


@dataclass(frozen=True)
class Viewing:
    kind: Literal["pose", "image", "reward"]  # "reward" shows nothing, and keeps the true reward on request
    stride: int = 1  # steps from one view to the next
    lag: int = 0  # views from the first of a pair to the second

    def glance(self, batch: AnyBatch, count: int) -> Array:
        """At the first `count` copies, after a step."""
        if self.kind == "pose":
            return batch.readings(count)
        if self.kind == "image":
            return np.array([thumbnail(batch.picture(index)) for index in range(count)])
        return np.zeros((count, 0))

    def views(self, batch: AnyBatch, glances: list[Array]) -> Array:
        """[glances, count, ...]"""
        return batch.task.robot()[0].poses(np.array(glances)) if self.kind == "pose" else np.array(glances)


def thumbnail(frame: Array) -> Array:
    """A frame as an image encoder sees it, whether it comes from a video or from the agent."""
    return cv2.resize(
        np.ascontiguousarray(frame, dtype=np.uint8), (IMAGE_SIZE, IMAGE_SIZE), interpolation=cv2.INTER_AREA
    )
