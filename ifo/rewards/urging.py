"""A push for an upright gait. The discriminator finds its poses long before it insists on its speed."""

from dataclasses import dataclass

import numpy as np

from ifo.arrays import Array
from ifo.rewards.source import RewardSource
from ifo.sim.rollout import Rollout

START_SECONDS = 1.0  # of an episode, whose speed says little about the gait
FULL_LAG = 0.1  # the share of the clips' speed by which the agent must lag to be urged in full


@dataclass(frozen=True)
class Urged:
    """While the agent lags the clips, it moves reward from slow steps to those at their speed. The mean stays."""

    source: RewardSource
    strength: float  # in mean rewards, for a step at the clips' speed
    speed: float  # m/s along x
    step_seconds: float

    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        rewards, afterlife = self.source.score(rollout)
        shares = rollout.advances() / (self.speed * self.step_seconds)
        under_way = shares[rollout.ages * self.step_seconds > START_SECONDS]
        lag = 1 - under_way.mean() if under_way.size else 1
        weight = self.strength * np.clip(lag / FULL_LAG, 0, 1)
        gains = np.clip(shares, -1, 1)
        return rewards + weight * rewards.mean() * (gains - gains.mean()), afterlife

    def update(self, rollout: Rollout) -> dict[str, float]:
        return self.source.update(rollout)
