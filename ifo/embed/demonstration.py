"""The demonstration as the learner sees it: unbroken stretches of embeddings, on the agent's own clock."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from ifo.arrays import Array


class Space(Protocol):
    """What is compared between the demonstration and the agent."""

    def embed(self, views: Array) -> Array:
        """The embeddings [..., E] of the agent's views."""

    def features(self, before: Array, after: Array) -> Array:
        """[..., F] for pairs of embeddings."""

    def precision(self) -> Array:
        """[F] the differences in each feature that are too small to trust."""


@dataclass(frozen=True, eq=False)
class Demonstration:
    space: Space
    stretches: list[Array]  # each [T, E], a row for each of the agent's views
    lag: int  # rows from the first of a pair to the second
    falls_are_failures: bool = False  # the demonstrator stays clear of what terminates an episode
    remarks: tuple[str, ...] = ()  # what was left out, for the user

    def pairs(self, stretches: list[Array]) -> tuple[Array, Array]:
        """Every (before, after) that lies within one of `stretches`."""
        return np.concatenate([rows[: -self.lag] for rows in stretches]), np.concatenate(
            [rows[self.lag :] for rows in stretches]
        )

    def standardised(self, before: Array, after: Array) -> Array:
        """Features of pairs, in units of their spread in the demonstration."""
        mean, spread = self._moments
        return np.clip((self.space.features(before, after) - mean) / spread, -10, 10).astype(np.float32)

    def keeping(self, stretches: list[Array], falls_are_failures: bool) -> "Demonstration":
        kept = [rows for rows in stretches if len(rows) > self.lag]
        return replace(self, stretches=kept, falls_are_failures=falls_are_failures)

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        features = self.space.features(*self.pairs(self.stretches))
        return features.mean(0), np.hypot(features.std(0), self.space.precision())
