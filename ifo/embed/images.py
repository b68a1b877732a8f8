"""Encoders that compare pictures: the clips' frames with the agent's rendered ones, through any image features."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration, Stretch
from ifo.embed.reading import Reading, Status
from ifo.sim.pool import Pool
from ifo.sim.viewing import thumbnail

BATCH = 64
STYLE_UNIT = 0.8


class Features(Protocol):
    fingerprint: bytes
    components: int  # how many directions of the features to keep
    precision: tuple[float, float]  # the least difference that counts, in them and in their change

    def __call__(self, images: Array) -> Array:
        """[..., F] for thumbnails [..., H, W, 3]."""


class PixelFeatures:
    """The picture itself, at a quarter of the thumbnail's size."""

    fingerprint, components, precision = b"pixels", 16, (0.15, 0.05)

    def __call__(self, images: Array) -> Array:
        *leading, height, width, _ = images.shape
        blocks = images.reshape(*leading, height // 4, 4, width // 4, 4, 3).sum(-4, dtype=np.uint16).sum(-2)
        return blocks.reshape(*leading, -1).astype(np.float32) / (16 * 255)


@dataclass(frozen=True)
class ImageEncoder:
    features: Features

    @property
    def fingerprint(self) -> bytes:
        return self.features.fingerprint

    def read(self, frames: Iterable[tuple[float, Array]]) -> list[Reading]:
        thumbnails = ((seconds, thumbnail(frame)) for seconds, frame in frames)
        pieces: list[Reading] = []
        while batch := list(islice(thumbnails, BATCH)):
            seconds, images = map(np.array, zip(*batch, strict=True))
            count = len(batch)
            begins = (np.arange(count) == 0) & (not pieces)
            embeddings = self.features(images).astype(np.float16)
            status, nothing = np.full(count, Status.USED), np.zeros(count, dtype=int)
            pieces.append(
                Reading(seconds, status, begins, embeddings, np.ones(count), nothing, np.zeros((count, 0, 2)))
            )
        return pieces

    def demonstration(self, readings: list[Reading], pool: Pool) -> Demonstration:
        everything = np.concatenate([reading.embeddings for reading in readings])
        sample = everything[:: 1 + len(everything) // 1500].astype(np.float32)
        _, spreads, directions = np.linalg.svd(sample - sample.mean(0), full_matrices=False)
        first_spread = spreads[0] / np.sqrt(len(sample)) + 1e-6
        space = ImageSpace(self.features, (directions[: self.features.components].T / first_spread).astype(np.float32))
        view_seconds = pool.viewing.stride * pool.task.step_seconds
        stretches = space.stretches(readings, view_seconds, like=[])
        return Demonstration(space, [], pool.viewing.lag, view_seconds).keeping(stretches)

    def starts(self, demonstration: Demonstration) -> tuple[Array, Array] | None:
        return None


@dataclass(frozen=True, eq=False)
class ImageSpace:
    """The directions in which the clips' features vary most. Compression noise lies mostly in the others."""

    of_images: Features
    projection: Array  # [F, C], scaled so that the first component has unit spread
    steady = False

    def embed(self, views: Array) -> Array:
        return self.of_images(views) @ self.projection

    def stretches(self, readings: list[Reading], view_seconds: float, like: list[Stretch]) -> list[Stretch]:
        found = []
        for clip, reading in enumerate(readings):
            moments = np.arange(reading.seconds[0], reading.seconds[-1] + 1e-6, view_seconds)
            columns = [np.interp(moments, reading.seconds, own) for own in (reading.embeddings @ self.projection).T]
            found.append(Stretch(np.column_stack(columns), clip, float(moments[0])))
        return found

    def features(self, before: Array, after: Array) -> Array:
        return np.concatenate([before, after - before], axis=-1)

    def precision(self) -> Array:
        return np.repeat(self.of_images.precision, self.projection.shape[1])

    def travel(self) -> Array:
        return np.zeros_like(self.precision(), dtype=bool)

    def style(self, before: Array, after: Array) -> Array:
        """The mean picture, how far pictures stray from it, and which way they turn about it."""
        centred = before - before.mean(0)
        flow = centred[:, :4].T @ (after - before)[:, :4]
        flow /= len(before) * (np.linalg.norm((after - before)[:, :4], axis=1).mean() + 0.1)
        return (
            np.concatenate([before.mean(0), centred.std(0), (flow - flow.T)[np.triu_indices(len(flow), 1)]])
            / STYLE_UNIT
        )
