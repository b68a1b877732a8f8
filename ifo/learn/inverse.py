"""An inverse-dynamics model: from the agent's own experience, it guesses what a demonstrator felt and did."""

import numpy as np
import torch
from torch import Tensor, nn

from ifo.adam import Adam
from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.networks import Actor, perceptron
from ifo.sim.rollout import Rollout

HIDDEN, RATE, BATCH = 128, 2e-3, 256
WINDOW = np.array([-2, -1, 1, 2, 3])  # moments around the present, in quarters of a pair's span: one shows no velocity
MOST_WINDOWS = 50_000
OBSERVATION_NOISE = 0.2  # in spreads: the policy will never feel exactly what was guessed


class InverseDynamics(nn.Module):
    """From a window of embeddings to the observation at its centre, and the action that follows.

    A policy acts on the robot's sensors, which a video does not show, so the model guesses those too.
    """

    def __init__(self, shown: Demonstration, actor: Actor, device: torch.device) -> None:
        super().__init__()
        self.shown, self.device, self.spacing = shown, device, max(1, shown.lag // 4)
        self.offsets = WINDOW * self.spacing
        self.sensors = actor.observation_size
        self.efforts, self.context = actor.efforts, actor.context
        every = 1 + sum(map(len, shown.tracks)) // MOST_WINDOWS
        centres = [np.arange(0, len(rows), every) for rows in shown.tracks]
        self.windows = self._tensor(np.concatenate(list(map(self._windows, shown.tracks, centres, strict=True))))
        modes = np.repeat([stretch.mode for stretch in shown.stretches], list(map(len, centres)))
        self.contexts = self._tensor(self.context.inputs(np.zeros((len(modes), 0)), modes, 0))
        sizes = [self.windows.shape[1], HIDDEN, HIDDEN, self.sensors + actor.outputs]
        self.network = perceptron(sizes, nn.ReLU, 0.1).to(device)
        self.optimiser = Adam(self.parameters(), RATE)
        self.examples: list[Tensor] = []

    def remember(self, rollout: Rollout) -> None:
        views, ages = rollout.views[self.shown.lag :], rollout.at_views(rollout.ages)
        stride, first, last = len(rollout.ages) // len(ages), self.offsets[0], self.offsets[-1]
        centres = np.arange(-first, len(views) - last)
        unbroken = ages[centres + last] - ages[centres + first] == (last - first) * stride
        efforts = self.efforts(rollout.choices)
        following = np.mean([efforts[(centres + 1) * stride + step] for step in range(self.spacing * stride)], axis=0)
        felt = rollout.at_views(rollout.next_observations)[centres, :, : self.sensors]
        self.examples.append(
            self._tensor(np.concatenate([self._windows(views, centres), felt, following], -1)[unbroken])
        )

    def fit(self, updates: int, noise: float) -> float:
        """On what it remembers, with `noise` for the encoder's errors. Returns the squared error of the actions."""
        examples, error = torch.cat(self.examples), torch.zeros(())
        for _ in range(updates if len(examples) else 0):
            batch = examples[torch.randint(len(examples), (BATCH,))]
            windows, targets = batch[:, : self.windows.shape[1]], batch[:, self.windows.shape[1] :]
            errors = (self.network(windows + noise * torch.randn_like(windows)) - targets).square()
            error = errors[:, self.sensors :].mean()
            self.optimiser.descend(errors[:, : self.sensors].mean() + error)
        return error.item()

    @torch.no_grad()
    def labels(self, count: int, spread: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The policy's inputs and efforts at `count` moments of the demonstration.

        The observations are blurred in units of `spread`, or else of their own.
        """
        rows = torch.randint(len(self.windows), (count,))
        guesses = self.network(self.windows[rows])
        felt = guesses[:, : self.sensors]
        felt = felt + OBSERVATION_NOISE * (
            felt.std(0) if spread is None else spread[: self.sensors]
        ) * torch.randn_like(felt)
        return torch.cat([felt, self.contexts[rows]], dim=1), guesses[:, self.sensors :]

    def _windows(self, rows: Array, centres: Array) -> Array:
        """A window that reaches past an end holds the end's embedding."""
        now, others = rows[centres], (rows[np.clip(centres + offset, 0, len(rows) - 1)] for offset in self.offsets)
        return np.concatenate([self.shown.standardised(now, other) for other in others], axis=-1)

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.device)
