"""A reward for travelling, which a discriminator scales by how well the limbs move meanwhile."""

from dataclasses import dataclass

import numpy as np

from ifo.arrays import Array
from ifo.rewards.discriminator import Discriminator
from ifo.sim.rollout import Rollout
from ifo.sim.skeleton import PITCH, X

HARNESSED_STYLE, FREE_STYLE = 0.8, 0.3  # its share: the gait takes its shape first, and then its speed
HEADROOM = 1.2  # over the wanted speed, which varies within a stride. Any faster earns no more
BEST_STYLE = 3.0  # in mean rewards
HALVING_TILT = 0.5  # radians beyond the clips' range
# For every step after a fall, in rewards at full speed, by the steps so far over those in the harness. Any sooner,
# the agent gives up its stride for a safe, stiff walk.
FALL_PROGRESS, FALL_COSTS = (1, 1.8), (0, 1)


@dataclass(frozen=True)
class Travelling:
    """A product of the two, since a sum would still pay an agent that stands in the clips' poses."""

    style: Discriminator
    stride: float  # metres along x in one step at the wanted speed
    tilts: Array  # the range of the body's pitch in the clips. A long stride comes easiest by leaning back from it
    harnessed_steps: int

    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        style, _ = self.style.score(rollout)
        metres = np.diff(rollout.views[-len(style) - 1 :, :, X], axis=0) * (rollout.ages > 1)
        progress = self.style.rollouts.item() * style.size / self.harnessed_steps
        share = HARNESSED_STYLE if progress < 1 else FREE_STYLE
        worth = 1 + share * (np.minimum(style / style.mean(), BEST_STYLE) - 1)
        pitch = rollout.views[-len(style) :, :, PITCH]
        worth /= 1 + np.square((pitch - np.clip(pitch, *self.tilts)) / HALVING_TILT)
        fall_cost = np.interp(progress, FALL_PROGRESS, FALL_COSTS)
        return np.clip(metres / (HEADROOM * self.stride), -1, 1) * worth, np.full_like(style, -fall_cost)

    def update(self, rollout: Rollout) -> dict[str, float]:
        return self.style.update(rollout)
