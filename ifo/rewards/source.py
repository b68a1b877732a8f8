"""What the learner asks of any reward."""

from typing import Protocol

from ifo.arrays import Array
from ifo.sim.rollout import Rollout


class RewardSource(Protocol):
    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        """Rewards [T, N], and the reward for each step ever after, should the episode terminate there."""

    def update(self, rollout: Rollout) -> dict[str, float]:
        """Learn from the rollout that was just scored. Returns numbers to log."""
