"""One step of Trust Region Policy Optimization (Schulman et al. 2015)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import kl_divergence
from torch.nn.utils import parameters_to_vector

from ifo.config import Learning
from ifo.learn.networks import Actor

BACKTRACKS = 10
BACKTRACK_FACTOR = 0.8


def conjugate_gradient(multiply: Callable[[Tensor], Tensor], target: Tensor, steps: int) -> Tensor:
    """Approximately solve `A x = target` for a positive definite A, given only `multiply(v) = A v`."""
    solution = torch.zeros_like(target)
    residual, direction = target.clone(), target.clone()
    squared = residual @ residual
    for _ in range(steps):
        if squared < 1e-12:
            break
        product = multiply(direction)
        length = squared / (direction @ product)
        solution += length * direction
        residual -= length * product
        previous, squared = squared, residual @ residual
        direction = residual + squared / previous * direction
    return solution


def trpo_step(actor: Actor, observations: Tensor, choices: Tensor, advantages: Tensor, settings: Learning) -> float:
    """Improve the surrogate objective within the KL bound, or leave the actor as it was. Returns the KL."""
    parameters = [parameter for parameter in actor.parameters() if parameter.requires_grad]
    sample = observations[torch.randperm(len(observations))[: settings.fisher_samples]]
    with torch.no_grad():
        old, old_on_sample = actor(observations), actor(sample)
        old_log_probability = old.log_prob(choices)

    def surrogate_and_kl() -> tuple[Tensor, Tensor]:
        new = actor(observations)
        return ((new.log_prob(choices) - old_log_probability).exp() * advantages).mean(), kl_divergence(old, new).mean()

    def gradient(value: Tensor, **options: Any) -> Tensor:
        return torch.cat([part.flatten() for part in torch.autograd.grad(value, parameters, **options)])

    before, _ = surrogate_and_kl()
    ascent = gradient(before)
    kl_gradient = gradient(kl_divergence(old_on_sample, actor(sample)).mean(), create_graph=True)

    def fisher(vector: Tensor) -> Tensor:
        return gradient(kl_gradient @ vector, retain_graph=True) + settings.damping * vector

    direction = conjugate_gradient(fisher, ascent, settings.conjugate_steps)
    # The step at which the quadratic model of the KL, s' F s / 2, reaches the bound.
    step = direction * (2 * settings.max_kl / (direction @ fisher(direction))).sqrt()

    with torch.no_grad():
        start = parameters_to_vector(parameters)
        for backtrack in range(BACKTRACKS):
            _assign(parameters, start + BACKTRACK_FACTOR**backtrack * step)
            after, kl = surrogate_and_kl()
            if kl <= settings.max_kl and after > before:  # false for NaN too
                return float(kl)
        _assign(parameters, start)
    return 0.0


def _assign(parameters: list[nn.Parameter], vector: Tensor) -> None:
    """In place. torch's `vector_to_parameters` leaves unaligned views, which round unlike a loaded checkpoint."""
    for parameter, values in zip(parameters, vector.split([p.numel() for p in parameters]), strict=True):
        parameter.copy_(values.view_as(parameter))
