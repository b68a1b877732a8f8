"""The adversarial reward: how well the agent passes for the demonstration.

GAIfO (Torabi, Warnell and Stone 2019) compares pairs of embeddings, and GAIL (Ho and Ermon 2016) states and actions.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ifo.adam import Adam
from ifo.arrays import Array
from ifo.config import Imitation, Variant
from ifo.embed.demonstration import Demonstration
from ifo.networks import MIN_OBSERVATION_STD, Actor, perceptron
from ifo.sim.rollout import Rollout

REPLAYED = 256  # samples that the replay buffer keeps of each rollout
WASSERSTEIN_MEAN = 0.5  # a critic has no zero, so its rewards are given about the mean of the other objective's


@dataclass(frozen=True, eq=False)
class Comparison:
    """Standardised features of both sides."""

    shown: Array  # [P, F]
    done: Callable[[Rollout], tuple[Array, Array]]  # [Q, F], and the mask [T or T / stride, N] of where they are from
    falls_are_failures: bool


def compare_pairs(demonstration: Demonstration, travel_weight: float) -> Comparison:
    weights = np.where(demonstration.space.travel(), travel_weight, 1).astype(np.float32)

    def done(rollout: Rollout) -> tuple[Array, Array]:
        return weights * demonstration.standardised(*rollout.pairs()), rollout.paired

    shown = weights * demonstration.standardised(*demonstration.pairs(demonstration.tracks))
    return Comparison(shown, done, demonstration.falls_are_failures)


def compare_actions(observations: Array, actions: Array, actor: Actor, falls_are_failures: bool) -> Comparison:
    shown = np.concatenate([observations, actor.efforts(actor.choices_for(actions))], axis=1)
    mean, spread = shown.mean(0), np.hypot(shown.std(0), MIN_OBSERVATION_STD)

    def standardised(rows: Array) -> Array:
        return np.clip((rows - mean) / spread, -10, 10).astype(np.float32).reshape(-1, len(mean))

    def done(rollout: Rollout) -> tuple[Array, Array]:
        rows = np.concatenate([rollout.observations, actor.efforts(rollout.choices)], axis=-1)
        return standardised(rows), np.ones_like(rollout.ended)

    return Comparison(standardised(shown), done, falls_are_failures)


class Discriminator(nn.Module):
    """The paper's D is `sigmoid(-expert_logit)`, so its reward, `-log D`, is `softplus(expert_logit)`."""

    slope_penalty: Tensor
    rollouts: Tensor
    replay: Tensor

    def __init__(self, comparison: Comparison, settings: Imitation, variant: Variant, device: torch.device) -> None:
        super().__init__()
        self.comparison, self.settings, self.wasserstein = comparison, settings, variant.objective == "wasserstein"
        self.shown = torch.as_tensor(comparison.shown, device=device)
        size = self.shown.shape[1]
        self.expert_logit = perceptron([size, settings.hidden, settings.hidden, 1], nn.ReLU, 0.1)
        self.register_buffer("slope_penalty", torch.tensor(settings.slope_penalties[1]))
        self.register_buffer("rollouts", torch.tensor(0))
        self.register_buffer(
            "replay", torch.zeros(variant.replay or 0, REPLAYED, size), persistent=bool(variant.replay)
        )
        self.to(device)
        self.optimiser = Adam(self.parameters(), settings.rate)

    @property
    def severity(self) -> float:
        """It rises from 0 to 1 as training goes on."""
        return min(1.0, self.rollouts.item() / self.settings.lenient_rollouts)

    @torch.no_grad()
    def logits(self, rollout: Rollout) -> tuple[Tensor, Array]:
        """[Q] for the agent's samples, which the next update learns from, and the mask of where they are from."""
        features, where = self.comparison.done(rollout)
        self.done = torch.as_tensor(features, device=self.shown.device)
        return self.expert_logit(self.done)[:, 0], where

    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        logits, where = self.logits(rollout)
        scores = (WASSERSTEIN_MEAN + (logits - logits.mean()) / 2 if self.wasserstein else softplus(logits)).cpu()
        # The first steps of an episode have no pair yet, and get a reward that no action can change.
        rewards = np.full(where.shape, scores.mean().item() if len(scores) else 0.0)
        rewards[where] = scores.numpy()
        rewards = rollout.at_steps(rewards)
        if not self.comparison.falls_are_failures:
            return rewards, rewards  # termination neither pays nor costs: the last reward goes on
        # A fall first costs only the reward forgone, or the agent would never dare to move. Later it costs more:
        # falls have become too rare to weigh otherwise, or diving forward is paying better than standing.
        return rewards, np.full_like(rewards, -self.settings.fall_cost * self.severity * rewards.mean())

    def update(self, rollout: Rollout) -> dict[str, float]:
        if not len(self.done):
            return {}
        settings, batch, done = self.settings, self.settings.batch, self._with_replay()
        self.rollouts += 1
        for _ in range(settings.updates):
            pairs = torch.stack([side[torch.randint(len(side), (batch,))] for side in (self.shown, done)])
            # Noise hides the encoder's jitter and bias, which would tell video from simulator by themselves.
            pairs += settings.feature_noise * torch.randn_like(pairs)
            shown_logits, done_logits = self.expert_logit(pairs)
            if self.wasserstein:  # halved, to have the cross-entropy's gradient at chance
                loss = (done_logits.mean() - shown_logits.mean()) / 2
            else:
                loss = softplus(-shown_logits).mean() + softplus(done_logits).mean()
            # A gentle slope between the two gives the agent a direction long before it comes close.
            between = torch.lerp(pairs[0], pairs[1], torch.rand_like(pairs[0, :, :1]))[: batch // 2].requires_grad_()
            (slope,) = torch.autograd.grad(self.expert_logit(between).sum(), between, create_graph=True)
            self.optimiser.descend(loss + self.slope_penalty * slope.square().sum(1).mean())
        # The penalty eases as the agent comes close, so that the discriminator goes on to finer differences.
        gap = (shown_logits.mean() - done_logits.mean()).item()
        self.slope_penalty.mul_(1.05 if gap > settings.logit_gap else 1 / 1.05).clamp_(*settings.slope_penalties)
        return {"discriminator_loss": loss.item(), "logit_gap": gap, "slope_penalty": self.slope_penalty.item()}

    def _with_replay(self) -> Tensor:
        """The agent's side: this rollout, or as much of each of the latest ones."""
        if not len(self.replay):
            return self.done
        self.replay[self.rollouts % len(self.replay)] = self.done[torch.randint(len(self.done), (REPLAYED,))]
        return self.replay[: self.rollouts + 1].flatten(0, 1)
