"""The on-policy loop that every method shares. Methods differ only in their reward source."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from ifo.adam import Adam
from ifo.arrays import Array
from ifo.config import Learning
from ifo.errors import IfoError
from ifo.learn.advantages import advantages
from ifo.learn.guide import Guide
from ifo.learn.trpo import trpo_step
from ifo.networks import Actor, Normalised
from ifo.policy import Context, Policy
from ifo.rewards.source import RewardSource
from ifo.sim.pool import Pool
from ifo.sim.rollout import Rollout
from ifo.sim.task import Task

ROLLOUTS_AHEAD = 2  # so the workers never wait for an update, and act by a policy that is one update old


@dataclass(frozen=True)
class Temper:
    """How a round departs from the learner's settings."""

    least_noise: float = 0.0  # the bounds of the exploration noise
    most_noise: float = np.inf
    foresight: float = 1.0  # a factor on the horizon
    caution: float = 1.0  # a divisor of the KL bound


class Learner(nn.Module):
    """The actor, its critic, and the update of both."""

    def __init__(self, task: Task, settings: Learning, device: torch.device, context: Context) -> None:
        super().__init__()
        self.settings, self.tempered, self.device = settings, settings, device
        self.actor = Actor(task.observation_size, task.action_space, settings.hidden, settings.log_std, context)
        self.critic = Normalised(
            [task.observation_size + context.size, *[settings.critic_hidden] * 2, 1], nn.ReLU, output_gain=0.1
        )
        self.to(device)
        self.optimiser = Adam(self.critic.parameters(), settings.critic_rate)

    def improve_actor(
        self, rollout: Rollout, acted: Policy, rewards: Array, afterlife: Array, guide: Guide | None = None
    ) -> tuple[float, Tensor]:
        """Returns the step's KL, and the critic's targets."""
        discount, trace = self.tempered.discount, self.tempered.trace
        observations = self.flat(rollout.observations)
        self.actor.network.observe(observations)
        self.critic.observe(observations)
        # The critic predicts (1 - discount) × return, which has the size of one reward.
        with torch.no_grad():
            values = self.critic(observations).cpu().numpy().reshape(rewards.shape)
            next_values = self.critic(self.flat(rollout.next_observations)).cpu().numpy().reshape(rewards.shape)
        next_values = np.where(rollout.terminated, afterlife, next_values)
        gains = advantages((1 - discount) * rewards, values, next_values, rollout.ended, discount, trace)
        if not np.isfinite(gains).all():
            raise IfoError("Training stopped: the simulation or the reward gave numbers that are not finite.")
        standardised = self.flat(((gains - gains.mean()) / (gains.std() + 1e-8)).astype(np.float32))
        choices, outputs = self.flat(rollout.choices), self.flat(acted.outputs(rollout.observations))
        chances = Actor.distribution(outputs, torch.as_tensor(acted.log_std, device=self.device)).log_prob(choices)
        penalty = guide.penalty(self.actor) if guide else None
        kl = trpo_step(self.actor, observations, choices, chances, standardised, self.tempered, penalty)
        return kl, self.flat((gains + values).astype(np.float32))

    def improve_critic(self, rollout: Rollout, targets: Tensor) -> float:
        inputs, size = self.critic.standardised(self.flat(rollout.observations)), self.settings.critic_batch
        for _ in range(self.settings.critic_epochs):
            order = torch.randperm(len(targets))
            for batch, wanted in zip(inputs[order].split(size), targets[order, None].split(size), strict=True):
                loss = nn.functional.mse_loss(self.critic.layers(batch), wanted)
                self.optimiser.descend(loss)
        return loss.item()

    def adopt(self, temper: Temper) -> None:
        """The trace's horizon grows by less than the discount's, since it costs variance."""
        self.actor.limit_noise(temper.least_noise, temper.most_noise)
        self.tempered = replace(
            self.settings,
            discount=1 - (1 - self.settings.discount) / temper.foresight,
            trace=1 - (1 - self.settings.trace) / temper.foresight**0.5,
            max_kl=self.settings.max_kl / temper.caution,
        )

    def flat(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device).flatten(0, 1)


def embedded_rollout(pool: Pool, embed: Callable[[Array], Array]) -> Rollout:
    """The rollout under way, with embeddings in place of its views."""
    rollout = pool.finish_rollout()
    return replace(rollout, views=embed(rollout.views))


def learn(
    pool: Pool,
    learner: Learner,
    reward: RewardSource,
    embed: Callable[[Array], Array],
    guide: Guide | None,
    iterations: int,
) -> Iterator[dict[str, float]]:
    """Run some iterations, yielding the numbers of each. The pool is idle again after the last."""
    acting: deque[Policy] = deque()

    def start_rollout() -> None:
        acting.append(learner.actor.snapshot())
        pool.start_rollout(acting[-1], learner.settings.rollout_steps)

    for _ in range(min(ROLLOUTS_AHEAD, iterations)):
        start_rollout()
    for remaining in reversed(range(iterations)):
        started = time.perf_counter()
        rollout = embedded_rollout(pool, embed)
        collected = time.perf_counter()
        rewards, afterlife = reward.score(rollout)
        kl, targets = learner.improve_actor(rollout, acting.popleft(), rewards, afterlife, guide)
        if remaining >= ROLLOUTS_AHEAD:
            start_rollout()
        value_loss = learner.improve_critic(rollout, targets)
        reward_numbers = reward.update(rollout) | (guide.update(rollout, last=not remaining) if guide else {})
        yield {
            "rollout_steps": rewards.size,
            "reward": float(rewards.mean()),
            "terminations": int(rollout.terminated.sum()),
            "kl": kl,
            "value_loss": value_loss,
            **reward_numbers,
            "waiting_seconds": collected - started,
            "learning_seconds": time.perf_counter() - collected,
        }
