"""GAIfO (Torabi, Warnell and Stone 2019): the reward is how well the agent's pairs pass for the demonstration's."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import softplus

from ifo.arrays import Array
from ifo.config import Imitation
from ifo.embed.demonstration import Demonstration
from ifo.learn.networks import perceptron
from ifo.sim.rollout import Rollout


class Discriminator(nn.Module):
    """The paper's D is `sigmoid(-expert_logit)`, so its reward, `-log D`, is `softplus(expert_logit)`."""

    slope_penalty: torch.Tensor
    rollouts: torch.Tensor

    def __init__(self, demonstration: Demonstration, settings: Imitation, device: torch.device) -> None:
        super().__init__()
        self.demonstration, self.settings = demonstration, settings
        shown = demonstration.standardised(*demonstration.pairs(demonstration.stretches))
        self.shown = torch.as_tensor(shown, device=device)
        self.expert_logit = perceptron([shown.shape[1], settings.hidden, settings.hidden, 1], nn.ReLU, 0.1).to(device)
        self.register_buffer("slope_penalty", torch.tensor(settings.slope_penalties[1], device=device))
        self.register_buffer("rollouts", torch.tensor(0))
        self.optimiser = torch.optim.Adam(self.parameters(), settings.rate, fused=True)

    @torch.no_grad()
    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        lag = self.demonstration.lag
        embeddings = self.demonstration.space.embed(rollout.views)
        features = self.demonstration.standardised(embeddings[:-lag], embeddings[lag:])[rollout.paired]
        self.done = torch.as_tensor(features, device=self.shown.device)
        scores = softplus(self.expert_logit(self.done))[:, 0].cpu().numpy()
        # The first steps of an episode have no pair yet, and get a reward that no action can change.
        rewards = np.full(rollout.paired.shape, scores.mean() if len(scores) else 0.0)
        rewards[rollout.paired] = scores
        rewards = np.repeat(rewards, len(rollout.ended) // len(rewards), axis=0)
        if not self.demonstration.falls_are_failures:
            return rewards, rewards  # termination neither pays nor costs: the last reward goes on
        # A fall first costs only the reward forgone, or the agent would never dare to move. Later it costs more:
        # falls have become too rare to weigh otherwise, or diving forward is paying better than standing.
        severity = min(1.0, self.rollouts.item() / self.settings.lenient_rollouts)
        return rewards, np.full_like(rewards, -self.settings.fall_cost * severity * rewards.mean())

    def update(self, rollout: Rollout) -> dict[str, float]:
        self.rollouts += 1
        if not len(self.done):
            return {}
        settings, batch = self.settings, self.settings.batch
        for _ in range(settings.updates):
            pairs = torch.stack([side[torch.randint(len(side), (batch,))] for side in (self.shown, self.done)])
            # Noise hides the encoder's jitter and bias, which would tell video from simulator by themselves.
            pairs += settings.feature_noise * torch.randn_like(pairs)
            shown_logits, done_logits = self.expert_logit(pairs)
            loss = softplus(-shown_logits).mean() + softplus(done_logits).mean()
            # A gentle slope between the two gives the agent a direction long before it comes close.
            between = torch.lerp(pairs[0], pairs[1], torch.rand_like(pairs[0, :, :1]))[: batch // 2].requires_grad_()
            (slope,) = torch.autograd.grad(self.expert_logit(between).sum(), between, create_graph=True)
            self.optimiser.zero_grad()
            (loss + self.slope_penalty * slope.square().sum(1).mean()).backward()
            self.optimiser.step()
        # The penalty eases as the agent comes close, so that the discriminator goes on to finer differences.
        gap = (shown_logits.mean() - done_logits.mean()).item()
        self.slope_penalty.mul_(1.05 if gap > settings.logit_gap else 1 / 1.05).clamp_(*settings.slope_penalties)
        return {
            "discriminator_loss": loss.item(),
            "logit_gap": gap,
            "slope_penalty": self.slope_penalty.item(),
        }
