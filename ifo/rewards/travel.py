"""A reward for travelling: first with swings as wide as the clips', and then with their outline."""

from dataclasses import dataclass

import numpy as np

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.rewards.discriminator import Discriminator
from ifo.sim.rollout import Rollout
from ifo.sim.skeleton import PITCH, ROOT, Skeleton

WIDE_SWING = 90  # the percentile of a joint's turns in the clips, beyond which a swing earns no more
# The parts of a stride's worth while it is sought, and while it is shaped: the share that depends on its swings, the
# cost of a radian of tilt beyond the clips', and the gain from one spread of the discriminator's logit.
SWING_SHARES, TILT_COSTS, STYLE_WEIGHTS = (0.85, 0.5), (0.4, 4), (0, 1.1)
# Progress is the steps so far over those in the harness. Shaping sets in with it, unless falls per step are many.
SHAPING_PROGRESS, SHAKY_FALLS = (1, 1.3), (0.001, 0.004)
# For every step after a fall, in rewards at full speed. Any sooner, the agent would rather stand.
FALL_PROGRESS, FALL_COSTS = (0.7, 1.5), (0, 1)


class Swings:
    """How widely the joints turn within a pair, from 0 to 1. Each counts by how much of the body it moves."""

    def __init__(self, shown: Demonstration, skeleton: Skeleton) -> None:
        before, after = shown.pairs(shown.tracks)
        self.wide = np.percentile(np.abs(after - before)[:, ROOT:], WIDE_SWING, axis=0)
        _, (jacobian,) = skeleton.points_and_jacobian(skeleton.rest[None])
        self.weights = np.square(jacobian[:, ROOT:]).sum((0, 2))

    def __call__(self, before: Array, after: Array) -> Array:
        turns = np.minimum(np.abs(after - before)[..., ROOT:], self.wide)
        return turns @ self.weights / (self.wide @ self.weights + 1e-9)


@dataclass(frozen=True)
class Travelling:
    style: Discriminator
    swings: Swings
    stride: float  # metres along x in one step at the wanted speed
    tilts: Array  # the range of the body's pitch in the clips. A long stride comes easiest by leaning back from it
    harnessed_steps: int

    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        logits, paired = self.style.logits(rollout)
        steps = len(paired)
        progress = self.style.rollouts.item() * paired.size / self.harnessed_steps
        # The first steps of an episode have no pair yet, and get the means.
        swings, style = np.zeros((2, *paired.shape))
        if paired.any():
            wide = self.swings(*rollout.pairs())
            swings[:], swings[paired] = wide.mean(), wide
            style[paired] = ((logits - logits.mean()) / (logits.std(correction=0) + 1e-6)).cpu().numpy()
        pitches = rollout.views[-steps:, :, PITCH]
        tilts = np.abs(pitches - np.clip(pitches, *self.tilts))
        steadiness = np.interp(rollout.terminated.mean(), SHAKY_FALLS, (1, 0))
        shaping = steadiness * np.interp(progress, SHAPING_PROGRESS, (0, 1))
        share, cost, weight = (np.interp(shaping, (0, 1), ends) for ends in (SWING_SHARES, TILT_COSTS, STYLE_WEIGHTS))
        worth = 1 - share * (1 - swings) - cost * (tilts - tilts.mean()) + weight * style
        fall_cost = np.interp(progress, FALL_PROGRESS, FALL_COSTS)
        return np.clip(rollout.advances() / self.stride, -1, 1) * worth, np.full_like(worth, -fall_cost)

    def update(self, rollout: Rollout) -> dict[str, float]:
        return self.style.update(rollout)
