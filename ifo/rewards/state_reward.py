"""A user's own reward on observations, added to another: InfoGAIL's reward augmentation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ifo.arrays import Array
from ifo.errors import IfoError
from ifo.rewards.source import RewardSource
from ifo.sim.rollout import Rollout


@dataclass(frozen=True)
class WithStateReward:
    source: RewardSource
    function: Callable[[Array], Array]  # from observations [B, O] to rewards [B]
    weight: float
    observation_size: int

    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        rewards, afterlife = self.source.score(rollout)
        observations = rollout.next_observations[..., : self.observation_size].reshape(rewards.size, -1).copy()
        extra = np.asarray(self.function(observations), dtype=float)
        if extra.shape != (rewards.size,) or not np.isfinite(extra).all():
            raise IfoError(
                f"The state reward must give a finite number for each row of its {observations.shape} observations,"
                f" and gave shape {extra.shape}."
            )
        extra = self.weight * extra.reshape(rewards.shape)
        # A penalty goes on after a termination, or ending the episode would be a way out of it.
        return rewards + extra, afterlife + np.minimum(extra, 0)

    def update(self, rollout: Rollout) -> dict[str, float]:
        return self.source.update(rollout)
