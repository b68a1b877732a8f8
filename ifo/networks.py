"""The policy and value networks as they are trained."""

from itertools import pairwise

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal

from ifo.arrays import Array
from ifo.policy import Context, Policy

MIN_OBSERVATION_STD = 0.05  # a sensor that hardly varies is not blown up into noise


def perceptron(sizes: list[int], activation: type[nn.Module], output_gain: float = 1.0) -> nn.Sequential:
    layers: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(pairwise(sizes), start=2):
        linear = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(linear.weight, output_gain if index == len(sizes) else 1.0)
        nn.init.zeros_(linear.bias)
        layers += [linear, activation()]
    return nn.Sequential(*layers[:-1])


class Normalised(nn.Module):
    """A perceptron on observations that are standardised by their running moments."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, sizes: list[int], activation: type[nn.Module], output_gain: float) -> None:
        super().__init__()
        self.layers = perceptron(sizes, activation, output_gain)
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(sizes[0]))
        self.register_buffer("variance", torch.ones(sizes[0]))

    @property
    def std(self) -> Tensor:
        return self.variance.sqrt().clamp(min=MIN_OBSERVATION_STD)

    @property
    def linears(self) -> list[nn.Linear]:
        return [layer for layer in self.layers if isinstance(layer, nn.Linear)]

    def forward(self, observations: Tensor) -> Tensor:
        return self.layers(self.standardised(observations))

    def standardised(self, observations: Tensor) -> Tensor:
        return (observations - self.mean) / self.std

    @torch.no_grad()
    def observe(self, observations: Tensor) -> None:
        """Update the moments, and the first layer to match, so that the function stays the same.

        Otherwise every update of the normaliser would move the policy outside its trust region.
        """
        old_mean, old_std, started = self.mean.clone(), self.std, bool(self.count)
        self.count += len(observations)
        share = len(observations) / self.count
        shift = observations.mean(0) - self.mean
        self.mean += share * shift
        self.variance += share * (observations.var(0) + (1 - share) * shift**2 - self.variance)
        if started:
            first = self.linears[0]
            first.bias.add_(first.weight @ ((self.mean - old_mean) / old_std))
            first.weight.mul_(self.std / old_std)


class Actor(nn.Module):
    def __init__(
        self, observation_size: int, actions: Box | Discrete, hidden: int, log_std: float, context: Context
    ) -> None:
        super().__init__()
        self.observation_size, self.context = observation_size, context
        if isinstance(actions, Discrete):
            outputs, spreads = int(actions.n), 0
            self.low = np.array([actions.start])
            self.high = self.low + actions.n - 1
        else:
            outputs = spreads = actions.shape[0]
            self.low = np.where(np.isfinite(actions.low), actions.low, -1).astype(np.float32)
            self.high = np.where(np.isfinite(actions.high), actions.high, 1).astype(np.float32)
        self.outputs = outputs
        self.network = Normalised([observation_size + context.size, hidden, hidden, outputs], nn.Tanh, output_gain=0.01)
        self.log_std = nn.Parameter(torch.full((spreads,), log_std), requires_grad=spreads > 0)

    def forward(self, observations: Tensor) -> Distribution:
        return self.distribution(self.network(observations), self.log_std)

    @staticmethod
    def distribution(outputs: Tensor, log_std: Tensor) -> Distribution:
        if not log_std.numel():
            return Categorical(logits=outputs, validate_args=False)
        return Independent(Normal(outputs, log_std.exp(), validate_args=False), 1, validate_args=False)

    def choices_for(self, actions: Array) -> Array:
        """The inverse of `Policy.to_action`."""
        if not self.log_std.numel():
            return actions - self.low[0]
        return 2 * (actions - self.low) / (self.high - self.low) - 1

    def efforts(self, choices: Array) -> Array:
        """[..., outputs] choices as they take effect: within their bounds, or one-hot."""
        return np.clip(choices, -1, 1) if self.log_std.numel() else np.eye(self.outputs, dtype=np.float32)[choices]

    def cloning_error(self, inputs: Tensor, efforts: Tensor) -> Tensor:
        outputs = self.network(inputs)
        return ((outputs if self.log_std.numel() else outputs.softmax(-1)) - efforts).square().sum(-1).mean()

    @torch.no_grad()
    def limit_noise(self, least: float, most: float) -> None:
        self.log_std.clamp_(np.log(least) if least else None, np.log(most))

    @torch.no_grad()
    def snapshot(self) -> Policy:
        weights = [linear.weight.T for linear in self.network.linears]
        biases = [linear.bias.data for linear in self.network.linears]
        weights[0] = weights[0] / self.network.std[:, None]
        biases[0] = biases[0] - self.network.mean @ weights[0]
        return Policy(
            tuple(weight.cpu().numpy().copy() for weight in weights),
            tuple(bias.cpu().numpy().copy() for bias in biases),
            self.log_std.cpu().numpy().copy(),
            self.low,
            self.high,
            self.context,
        )
