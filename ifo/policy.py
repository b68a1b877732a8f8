"""A trained policy: a small tanh network in NumPy, with its normaliser and action bounds inside."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ifo.arrays import Array


@dataclass(frozen=True, eq=False)
class Policy:
    """`weights[i]` is [inputs, outputs]. The observation normaliser is folded into the first layer."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    log_std: Array  # [A]; empty for discrete actions, where the outputs are logits
    low: Array  # [A] the action that an output of -1 stands for; for discrete actions, the first one
    high: Array

    @property
    def discrete(self) -> bool:
        return self.log_std.size == 0

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Array, Any]:
        """The action for one raw observation [O] or a batch [N, O], with Stable-Baselines3's call."""
        observation = np.asarray(observation, dtype=np.float32)
        if observation.shape[-1:] != self.weights[0].shape[:1]:
            raise ValueError(f"Expected observations of size {len(self.weights[0])}, got shape {observation.shape}.")
        return self.to_action(self.choose(observation, None if deterministic else np.random.default_rng())), state

    def choose(self, observations: Array, random: np.random.Generator | None) -> Array:
        """A draw from the network's distribution, or its mode without `random`, before any bounds."""
        hidden = observations
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            hidden = np.tanh(hidden @ weight + bias)
        outputs = hidden @ self.weights[-1] + self.biases[-1]
        if self.discrete:
            return (outputs if random is None else outputs + random.gumbel(size=outputs.shape)).argmax(-1)
        if random is None:
            return outputs
        return outputs + np.exp(self.log_std) * random.standard_normal(outputs.shape, dtype=np.float32)

    def to_action(self, choices: Array) -> Array:
        if self.discrete:
            return choices + self.low[0]
        return self.low + (np.minimum(np.maximum(choices, -1), 1) + 1) * ((self.high - self.low) / 2)

    @classmethod
    def mean(cls, policies: list["Policy"]) -> "Policy":
        """The average of the weights of successive policies, in which the noise of their updates cancels."""
        arrays = [policy.to_arrays() for policy in policies]
        return cls.from_arrays(
            arrays[0]
            | {
                name: np.mean([own[name] for own in arrays], axis=0)
                for name in arrays[0]
                if name not in ("low", "high")
            }
        )

    def to_arrays(self) -> dict[str, Array]:
        arrays = {"log_std": self.log_std, "low": self.low, "high": self.high}
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weight{layer}": np.ascontiguousarray(weight), f"bias{layer}": bias}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "Policy":
        layers = range(sum(name.startswith("weight") for name in arrays))
        weights = tuple(arrays[f"weight{layer}"] for layer in layers)
        biases = tuple(arrays[f"bias{layer}"] for layer in layers)
        return cls(weights, biases, arrays["log_std"], arrays["low"], arrays["high"])
