"""The parts that methods are made of, and what they all share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import nn

from ifo.arrays import Array
from ifo.config import Imitation, Learning, Variant
from ifo.embed.demonstration import Demonstration
from ifo.embed.ingest import Encoder
from ifo.learn.driver import Recipe
from ifo.learn.guide import Guide
from ifo.learn.judge import Judge
from ifo.learn.loop import Learner, Temper, learn
from ifo.learn.tracking_judge import TrackingJudge
from ifo.policy import Context
from ifo.rewards.discriminator import Comparison, Discriminator, compare_pairs
from ifo.rewards.source import RewardSource
from ifo.rewards.state_reward import WithStateReward
from ifo.sim.pool import Pool
from ifo.sim.rollout import Episodes


@dataclass(frozen=True, eq=False)
class Ingredients:
    """What a method may draw on."""

    pool: Pool
    encoder: Encoder
    shown: Demonstration
    learning: Learning
    imitation: Imitation
    variant: Variant
    device: torch.device
    state_reward: Callable[[Array], Array] | None
    recorded: tuple[Array, Array] | None  # true observations and actions, for the privileged methods alone
    own_judge: Judge | TrackingJudge | None = None  # in place of the usual one

    @property
    def scale(self) -> float:
        """A factor on every count of steps."""
        return (1 + len(self.shown.by_mode)) / 2 / self.imitation.pace

    @property
    def most_steps(self) -> int:
        return round((420_000 + 180_000 * np.size(self.pool.task.idle_action)) * self.scale)

    def learner(self, clock_steps: int = 0) -> Learner:
        return Learner(self.pool.task, self.learning, self.device, Context(len(self.shown.by_mode), clock_steps))

    def discriminator(self, comparison: Comparison) -> Discriminator:
        lenient = self.imitation.lenient_rollouts * len(self.shown.by_mode)  # each mode gets only its share of them
        return Discriminator(comparison, replace(self.imitation, lenient_rollouts=lenient), self.variant, self.device)

    def of_pairs(self, shown: Demonstration) -> Discriminator:
        return self.discriminator(compare_pairs(shown, self.imitation.travel_weight))

    def recipe(self, learner: Learner, iterate: Callable, parts: dict[str, nn.Module]) -> Recipe:
        """Episodes and stopping are the same for every method, so that comparisons are fair."""
        task, settings, context = self.pool.task, self.imitation, learner.actor.context
        steps = context.clock_steps or min(round(settings.episode_seconds / task.step_seconds), task.episode_steps)
        starts = tuple(found for own in self.shown.by_mode if (found := self.encoder.starts(own)))
        return Recipe(
            learner,
            iterate,
            parts,
            lambda _: Episodes(steps, context, starts, settings.start_share),
            self.own_judge or Judge(self.pool, self.shown),
            most_steps=self.most_steps,
            least_patience=round((100_000 + 20_000 * np.size(task.idle_action)) * self.scale),
            round_iterations=16 if self.pool.viewing.kind == "pose" else 8,  # what a kill can cost: under 30 s
            temper=self.temper,
        )

    def temper(self, steps: int, slips: int) -> Temper:
        settings = self.imitation
        # Noise helps an agent pass for an irregular demonstration, so it would keep it, and stall without it.
        noise = settings.first_noise / 2 ** (steps / self.scale / settings.noise_halving_steps)
        # A gait is learned fastest from its next second, but a fall can be several strides in coming.
        foresight = min(settings.most_foresight, settings.foresight ** (slips / len(self.shown.by_mode)))
        # A longer horizon makes the gradient noisier, and bold steps along it would undo the gait.
        caution = foresight**settings.caution
        return Temper(most_noise=max(settings.least_noise, noise), foresight=foresight, caution=caution)

    def rewarded(self, learner: Learner, reward: RewardSource, parts: dict[str, nn.Module], guided: bool) -> Recipe:
        """TRPO on `reward`."""
        if self.state_reward:
            size = self.pool.task.observation_size
            reward = WithStateReward(reward, self.state_reward, self.variant.state_reward_weight, size)
        guide = None
        if guided and self.imitation.guidance:
            parts["guide"] = guide = Guide(self.shown, learner.actor, self.imitation, self.device)
        return self.recipe(learner, partial(learn, self.pool, learner, reward, self.shown.space.embed, guide), parts)
