"""The demonstration as the learner sees it: unbroken stretches of embeddings, on the agent's own clock."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from ifo.arrays import Array
from ifo.embed.reading import Reading


@dataclass(frozen=True, eq=False)
class Stretch:
    rows: Array  # [T, E], a row for each of the agent's views
    clip: int = 0  # its place among the clips
    start: float = 0.0  # real seconds into that clip
    mode: int = 0


class Space(Protocol):
    """What is compared between the demonstration and the agent."""

    @property
    def steady(self) -> bool:
        """Whether a few seconds of a behaviour stand for all of it, as in a gait."""

    def embed(self, views: Array) -> Array:
        """The embeddings [..., E] of the agent's views."""

    def stretches(self, readings: list[Reading], view_seconds: float, like: list[Stretch]) -> list[Stretch]:
        """Clips on the agent's clock, with whatever is ambiguous in them settled as it is in `like`."""

    def features(self, before: Array, after: Array) -> Array:
        """[..., F] for pairs of embeddings."""

    def precision(self) -> Array:
        """[F] the differences in each feature that are too small to trust."""

    def travel(self) -> Array:
        """[F] bool: the features that show speed over the ground."""

    def style(self, before: Array, after: Array) -> Array:
        """A behaviour's summary from its pairs [P, E]. Clips of one behaviour lie within about 1 of each other."""


@dataclass(frozen=True, eq=False)
class Demonstration:
    space: Space
    stretches: list[Stretch]
    lag: int  # rows from the first of a pair to the second
    view_seconds: float  # from one row to the next
    falls_are_failures: bool = False  # the demonstrator stays clear of what terminates an episode
    remarks: tuple[str, ...] = ()  # what was left out, for the user

    @property
    def tracks(self) -> list[Array]:
        return [stretch.rows for stretch in self.stretches]

    @property
    def seconds(self) -> float:
        return sum(map(len, self.tracks)) * self.view_seconds

    @cached_property
    def by_mode(self) -> list[Demonstration]:
        count = 1 + max(stretch.mode for stretch in self.stretches)
        return [self.keeping(own for own in self.stretches if own.mode == mode) for mode in range(count)]

    def pairs(self, tracks: list[Array]) -> tuple[Array, Array]:
        """Every (before, after) that lies within one of `tracks`."""
        befores, afters = [rows[: -self.lag] for rows in tracks], [rows[self.lag :] for rows in tracks]
        return np.concatenate(befores), np.concatenate(afters)

    def standardised(self, before: Array, after: Array) -> Array:
        """Features of pairs, in units of their spread in the demonstration."""
        mean, spread = self._moments
        return np.clip((self.space.features(before, after) - mean) / spread, -10, 10).astype(np.float32)

    def keeping(self, stretches: Iterable[Stretch]) -> Demonstration:
        """With those of `stretches` that hold a pair."""
        return replace(self, stretches=[stretch for stretch in stretches if len(stretch.rows) > self.lag])

    def part(self, stretch: Stretch, first: int, end: int) -> Stretch:
        return replace(stretch, rows=stretch.rows[first:end], start=stretch.start + first * self.view_seconds)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        features = self.space.features(*self.pairs(self.tracks))
        return features.mean(0), np.hypot(features.std(0), self.space.precision())
