"""InfoGAIL (Li, Song and Ermon 2017): the posterior over latent codes, and the reward that each code gets."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ifo.adam import Adam
from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.networks import perceptron
from ifo.rewards.discriminator import Discriminator
from ifo.sim.rollout import Rollout

HIDDEN, RATE, BATCH, NOISE = 64, 2e-3, 64, 0.3
FIRST_UPDATES, UPDATES = 300, 1
LEAST_PROBABILITY = 0.02  # bounds what one pair can cost the agent, or say against a mode


class Posterior(nn.Module):
    """Q(code | s, s′). It learns from the agent's codes and from the clips' grouping, which keeps the two in line."""

    def __init__(self, demonstration: Demonstration, device: torch.device) -> None:
        super().__init__()
        self.demonstration, self.device = demonstration, device
        self.shown = [self._features(*own.pairs(own.tracks)) for own in demonstration.by_mode]
        self.logits = perceptron([self.shown[0].shape[1], HIDDEN, HIDDEN, len(self.shown)], nn.ReLU, 0.1).to(device)
        self.optimiser = Adam(self.parameters(), RATE)

    @torch.no_grad()
    def probabilities(self, before: Array, after: Array) -> Array:
        """[..., K] for pairs of embeddings."""
        return self.logits(self._features(before, after)).softmax(-1).cpu().numpy()

    def study_clips(self) -> None:
        for _ in range(FIRST_UPDATES):
            self.step(*self._shown_batch())

    def step(self, features: Tensor, codes: Tensor) -> None:
        self.optimiser.descend(cross_entropy(self.logits(features + NOISE * torch.randn_like(features)), codes))

    def study_agent(self, before: Array, after: Array, codes: Array) -> None:
        for _ in range(UPDATES):
            features, labels = self._shown_batch()
            rows = torch.randint(len(codes), (len(labels) // 2,)).numpy()
            self.step(
                torch.cat([features, self._features(before[rows], after[rows])]),
                torch.cat([labels, torch.as_tensor(codes[rows], device=self.device)]),
            )

    def _shown_batch(self) -> tuple[Tensor, Tensor]:
        """As many of each mode, as the codes are drawn, so that a rare mode is not outvoted."""
        features = torch.cat([own[torch.randint(len(own), (BATCH,))] for own in self.shown])
        return features, torch.arange(len(self.shown), device=self.device).repeat_interleave(BATCH)

    def _features(self, before: Array, after: Array) -> Tensor:
        return torch.as_tensor(self.demonstration.standardised(before, after), device=self.device)


def log_probabilities(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY))


class ModalReward:
    """Each code is judged against its own mode's clips, and earns `weight × log Q(code | s, s′)` besides."""

    def __init__(self, discriminators: list[Discriminator], posterior: Posterior, weight: float) -> None:
        self.discriminators, self.posterior, self.weight = discriminators, posterior, weight

    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        codes = rollout.at_views(rollout.modes)
        scores = [
            discriminator.score(replace(rollout, paired=rollout.paired & (codes == code)))
            for code, discriminator in enumerate(self.discriminators)
        ]
        rewards, afterlife = (
            np.take_along_axis(np.array(part), rollout.modes[None], 0)[0] for part in zip(*scores, strict=True)
        )
        self.pairs = *rollout.pairs(), codes[rollout.paired]
        own = self.posterior.probabilities(*self.pairs[:2])[np.arange(len(self.pairs[2])), self.pairs[2]]
        # The code's entropy is added, as in the bound on mutual information, so that living on is not what costs.
        information = np.zeros(codes.shape)
        information[rollout.paired] = log_probabilities(own) + np.log(len(scores))
        self.information = float(information.mean())
        bonus = self.weight * rollout.at_steps(information)
        return rewards + bonus, afterlife + np.minimum(bonus, 0)

    def update(self, rollout: Rollout) -> dict[str, float]:
        logs = [log for discriminator in self.discriminators if (log := discriminator.update(rollout))]
        if not logs:
            return {}
        self.posterior.study_agent(*self.pairs)
        return {key: float(np.mean([log[key] for log in logs])) for key in logs[0]} | {"information": self.information}
