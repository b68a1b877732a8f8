"""Reward sources that use no demonstration: for sample experts, and for the control."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ifo.arrays import Array
from ifo.sim.episodes import Episode
from ifo.sim.pool import Pool
from ifo.sim.rollout import Rollout


@dataclass(frozen=True)
class TrueReward:
    """The environment's own reward, which the simulator is asked for."""

    pool: Pool
    extra: Callable[[Array], Array] | None = None  # from observations [..., O] to added rewards [...]

    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        rewards = self.pool.true_rewards()
        if self.extra:
            rewards = rewards + self.extra(rollout.next_observations)
        return rewards, np.zeros_like(rewards)

    def update(self, rollout: Rollout) -> dict[str, float]:
        return {}

    def total(self, episode: Episode) -> float:
        return episode.total_reward + (float(self.extra(episode.observations).sum()) if self.extra else 0)


class ConstantReward:
    """One for every step. What this learns, staying alive, is the floor that imitation must beat."""

    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        return np.ones(rollout.ended.shape), np.zeros(rollout.ended.shape)

    def update(self, rollout: Rollout) -> dict[str, float]:
        return {}

    def total(self, episode: Episode) -> float:
        return episode.steps
