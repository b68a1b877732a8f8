"""One step of Trust Region Policy Optimization (Schulman et al. 2015)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.distributions import Distribution, kl_divergence
from torch.nn.utils import parameters_to_vector

from ifo.config import Learning
from ifo.networks import Actor

BACKTRACKS = 10
BACKTRACK_FACTOR = 0.8
MOST_LOG_WEIGHT = 1.0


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


@torch.no_grad()
def fisher_product(actor: Actor, observations: Tensor) -> Callable[[Tensor], Tensor]:
    """`v ↦ Jᵀ M J v`, the Hessian of the KL: J takes the parameters to the network's outputs, and M is their Fisher.

    Written out, it takes a third of the time of differentiating the KL twice.
    """
    network = actor.network
    linears, inputs = network.linears, [network.standardised(observations)]
    for linear in linears[:-1]:
        inputs.append(linear(inputs[-1]).tanh())
    slopes = [1 - hidden.square() for hidden in inputs[1:]]
    probabilities = linears[-1](inputs[-1]).softmax(-1)
    sizes = [parameter.numel() for parameter in actor.parameters()]  # log_std, then each layer's weight and bias

    @torch.no_grad()
    def multiply(vector: Tensor) -> Tensor:
        spread, *parts = vector.split(sizes)
        change, *later = (
            torch.addmm(bias, hidden, weight.view_as(linear.weight).T)
            for linear, hidden, weight, bias in zip(linears, inputs, parts[::2], parts[1::2], strict=True)
        )
        for own, linear, slope in zip(later, linears[1:], slopes, strict=True):
            change = own.addmm_(change * slope, linear.weight.T)
        if spread.numel():
            change = change * (-2 * actor.log_std).exp() / len(change)
        else:
            change = probabilities * (change - (probabilities * change).sum(1, keepdim=True)) / len(change)
        products: list[Tensor] = []
        for layer in reversed(range(len(linears))):
            products[:0] = (change.T @ inputs[layer]).flatten(), change.sum(0)
            if layer:
                change = change @ linears[layer].weight * slopes[layer - 1]
        return torch.cat([2 * spread, *products])

    return multiply


def trpo_step(
    actor: Actor,
    observations: Tensor,
    choices: Tensor,
    log_chances: Tensor,
    advantages: Tensor,
    settings: Learning,
    penalty: Callable[[], Tensor] | None = None,
) -> float:
    """Improve the surrogate objective within the KL bound, or leave the actor as it was. Returns the KL.

    `log_chances` are those of the choices under the policy that made them, which may be an earlier one.
    `penalty` is a further function of the actor, which is subtracted from the objective.
    """
    parameters = [parameter for parameter in actor.parameters() if parameter.requires_grad]
    sample = observations[torch.randperm(len(observations))[: settings.fisher_samples]]
    outputs = actor.network(observations)
    old = actor.distribution(outputs.detach(), actor.log_std.detach())
    # Importance weights are capped, or a few unlikely choices would steer the step.
    log_chances = torch.maximum(log_chances, old.log_prob(choices) - MOST_LOG_WEIGHT)

    def surrogate(new: Distribution) -> Tensor:
        value = ((new.log_prob(choices) - log_chances).exp() * advantages).mean()
        return value - penalty() if penalty else value

    before = surrogate(actor.distribution(outputs, actor.log_std))
    ascent = parameters_to_vector([part.contiguous() for part in torch.autograd.grad(before, parameters)])
    undamped = fisher_product(actor, sample)

    def fisher(vector: Tensor) -> Tensor:
        return undamped(vector) + settings.damping * vector

    direction = conjugate_gradient(fisher, ascent, settings.conjugate_steps)
    # The step at which the quadratic model of the KL, s' F s / 2, reaches the bound.
    step = direction * (2 * settings.max_kl / (direction @ fisher(direction))).sqrt()

    with torch.no_grad():
        start = parameters_to_vector(parameters)
        for backtrack in range(BACKTRACKS):
            _assign(parameters, start + BACKTRACK_FACTOR**backtrack * step)
            new = actor(observations)
            kl = kl_divergence(old, new).mean()
            if kl <= settings.max_kl and surrogate(new) > before:  # false for NaN too
                return float(kl)
        _assign(parameters, start)
    return 0.0


def _assign(parameters: list[nn.Parameter], vector: Tensor) -> None:
    """In place. torch's `vector_to_parameters` leaves unaligned views, which round unlike a loaded checkpoint."""
    for parameter, values in zip(parameters, vector.split([p.numel() for p in parameters]), strict=True):
        parameter.copy_(values.view_as(parameter))
