"""A trained policy: a small tanh network in NumPy, with its normaliser and action bounds inside."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ifo.arrays import Array
from ifo.errors import RunError


@dataclass(frozen=True)
class Context:
    """What a policy is told besides the observation: a one-hot mode, and a clock that runs from 0 to 1 and stops."""

    modes: int = 1
    clock_steps: int = 0

    @property
    def size(self) -> int:
        return self.modes * (self.modes > 1) + bool(self.clock_steps)

    def inputs(self, observations: Array, modes: Array | int, ages: Array | int) -> Array:
        """[..., O + size] from observations [..., O], and the modes and the episodes' steps so far [...]."""
        if not self.size:
            return observations
        extra = np.empty((*observations.shape[:-1], self.size), dtype=np.float32)
        extra[:] = np.asarray(modes)[..., None] == np.arange(self.size)
        if self.clock_steps:
            extra[..., -1] = np.minimum(ages / self.clock_steps, 1)
        return np.concatenate([observations, extra], axis=-1)


@dataclass(frozen=True, eq=False)
class Policy:
    """`weights[i]` is [inputs, outputs]. The observation normaliser is folded into the first layer."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    log_std: Array  # [A]; empty for discrete actions, where the outputs are logits
    low: Array  # [A] the action that an output of -1 stands for; for discrete actions, the first one
    high: Array
    context: Context = Context()
    mode: int = 0

    @property
    def observation_size(self) -> int:
        return len(self.weights[0]) - self.context.size

    def in_mode(self, mode: int) -> Policy:
        """The same network under another latent code. One can take over from another in mid-episode."""
        if mode not in range(self.context.modes):
            raise RunError(
                f"There is no mode {mode}: this policy has {', '.join(map(str, range(self.context.modes)))}."
            )
        return replace(self, mode=mode)

    @property
    def discrete(self) -> bool:
        return self.log_std.size == 0

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Array, Any]:
        """The action for one raw observation [O] or a batch [N, O], with Stable-Baselines3's call.

        A policy with a clock keeps it in `state`, so pass back what the last call returned.
        """
        observation = np.asarray(observation, dtype=np.float32)
        if observation.shape[-1:] != (self.observation_size,):
            raise ValueError(f"Expected observations of size {self.observation_size}, got shape {observation.shape}.")
        ages: Any = 0
        if self.context.clock_steps:
            ages = np.zeros(observation.shape[:-1], dtype=int) + (0 if state is None else state[0])
            if episode_start is not None:
                ages = ages * np.logical_not(episode_start).reshape(-1 if ages.ndim else ())
            state = (ages + 1,)
        inputs = self.context.inputs(observation, self.mode, ages)
        return self.to_action(self.choose(inputs, None if deterministic else np.random.default_rng())), state

    def outputs(self, inputs: Array) -> Array:
        hidden = inputs
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            hidden = np.tanh(hidden @ weight + bias)
        return hidden @ self.weights[-1] + self.biases[-1]

    def choose(self, inputs: Array, random: np.random.Generator | None) -> Array:
        """A draw from the network's distribution, or its mode without `random`, before any bounds."""
        outputs = self.outputs(inputs)
        if self.discrete:
            return (outputs if random is None else outputs + random.gumbel(size=outputs.shape)).argmax(-1)
        if random is None:
            return outputs
        return outputs + np.exp(self.log_std) * random.standard_normal(outputs.shape, dtype=np.float32)

    def to_action(self, choices: Array) -> Array:
        if self.discrete:
            return choices + self.low[0]
        return self.low + (np.minimum(np.maximum(choices, -1), 1) + 1) * self._half_range

    @cached_property
    def _half_range(self) -> Array:
        return (self.high - self.low) / 2

    @classmethod
    def mean(cls, policies: list[Policy]) -> Policy:
        """The average of the weights of successive policies, in which the noise of their updates cancels."""
        weights, biases = (
            tuple(np.mean(layer, axis=0) for layer in zip(*(getattr(own, name) for own in policies), strict=True))
            for name in ("weights", "biases")
        )
        return replace(policies[-1], weights=weights, biases=biases)

    def to_arrays(self) -> dict[str, Array]:
        arrays = {"log_std": self.log_std, "low": self.low, "high": self.high}
        if self.context.size:
            arrays["context"] = np.array([self.context.modes, self.context.clock_steps])
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weight{layer}": np.ascontiguousarray(weight), f"bias{layer}": bias}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Policy:
        layers = range(sum(name.startswith("weight") for name in arrays))
        weights = tuple(arrays[f"weight{layer}"] for layer in layers)
        biases = tuple(arrays[f"bias{layer}"] for layer in layers)
        context = Context(*map(int, arrays.get("context", ())))
        return cls(weights, biases, arrays["log_std"], arrays["low"], arrays["high"], context)
