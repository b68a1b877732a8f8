"""Train a keypoint network on a robot's own renders."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

import numpy as np
import torch
from joblib import cpu_count
from torch import Tensor
from torch.nn import functional

from ifo.embed.ahead import ahead
from ifo.embed.pose.network import KeypointNetwork, keypoint_loss
from ifo.embed.pose.studio import Studio
from ifo.sim.task import Task
from ifo.sim.workers import Workers

BATCH, MEMORY = 32, 6000  # images in a batch and kept for reuse, for each core that draws
FRESH, GPU_FRESH = 14, 6  # new ones among them; the rest are recent ones in other colours, which cost nothing to draw
MOST_STUDIOS, DRAWN_AHEAD = 15, 3
FILTER_RATE, HEAD_RATE, MOMENTUM, DECAY = 0.02, 6e-3, 0.9, 0.03
WARM_UP_STEPS, LONG_STEPS = 30, 4000  # a longer run takes smaller steps, or it would forget as fast as it learns


def train_network(
    network: KeypointNetwork, task: Task, decoys: list[Task], steps: int, seed: int, device: torch.device
) -> Iterator[dict[str, float]]:
    """Yields the losses of each step. Filters learn by Muon, which needs fewer images than Adam does."""
    network.to(device).train()
    filters = [weight for name, weight in network.named_parameters() if weight.ndim == 4 and "head" not in name]
    others = [weight for name, weight in network.named_parameters() if weight.ndim != 4 or "head" in name]
    momenta = [torch.zeros_like(weight) for weight in filters]
    adam = torch.optim.Adam(others, betas=(0.9, 0.99))
    # A GPU takes a large batch in the time of a small one, so there every spare core draws.
    cores, fresh = (1, FRESH) if device.type == "cpu" else (min(max(cpu_count() - 1, 1), MOST_STUDIOS), GPU_FRESH)
    studios = Workers(Studio, [(task, decoys, (seed, core)) for core in range(cores)])
    with closing(studios), closing(ahead(_drawings(studios, fresh))) as drawings:
        batches = _batches(drawings, cores * BATCH, cores * MEMORY, device)
        for step in range(steps):
            images, pixels, is_robot, is_decoy = next(batches)
            log_probabilities, places, identity = network(images)
            entropy, error = (loss[~is_decoy].mean() for loss in keypoint_loss(log_probabilities, places, pixels))
            confusion = functional.binary_cross_entropy_with_logits(
                identity, is_robot.float(), pos_weight=torch.tensor(0.4)
            )
            network.zero_grad()
            (entropy + 0.4 * error + 1.5 * confusion).backward()

            rate = min((step + 1) / WARM_UP_STEPS, 1.0, 1.3 * (1 - step / steps) + 0.01)
            rate *= min(1.0, LONG_STEPS / steps) ** 0.5
            adam.param_groups[0]["lr"] = HEAD_RATE * rate
            adam.step()
            for weight, momentum in zip(filters, momenta, strict=True):
                _muon_step(weight, momentum, FILTER_RATE * rate)
            yield {"entropy": entropy.item(), "pixel_error": error.item(), "confusion": confusion.item()}
    network.eval()


def _drawings(studios: Workers, count: int) -> Iterator[list[Tensor]]:
    """The fields of `Sample`, stacked. The studios draw the next lot meanwhile."""
    counts = [(count,)] * len(studios.processes)
    studios.ask(Studio.samples, counts)  # which waits until they have started
    for _ in range(DRAWN_AHEAD):
        studios.post(Studio.samples, counts)
    while True:
        studios.post(Studio.samples, counts)
        yield [torch.from_numpy(np.array(field)) for field in zip(*chain(*studios.replies()), strict=True)]


def _batches(drawings: Iterator[list[Tensor]], size: int, memory: int, device: torch.device) -> Iterator[list[Tensor]]:
    """Each lot of drawings, with recent ones in other colours."""
    recent: list[Tensor] = []
    for step, drawn in enumerate(drawings):
        fresh, count = [field.to(device) for field in drawn], len(drawn[0])
        recent = recent or [field.new_empty((memory, *field.shape[1:])) for field in fresh]
        places = torch.arange(step * count, (step + 1) * count) % memory
        for kept, field in zip(recent, fresh, strict=True):
            kept[places] = field
        again = torch.randint(min((step + 1) * count, memory), (size - count,))
        images, *labels = (kept[again] for kept in recent)
        channels = torch.rand(len(again), 1, 1, 3).argsort().to(device)
        inversions = 255 * (torch.rand(len(again), 1, 1, 1) < 0.3).to(device, torch.uint8)
        images = images.gather(3, channels.expand_as(images)) ^ inversions
        yield [torch.cat(pair) for pair in zip(fresh, [images, *labels], strict=True)]


@torch.no_grad()
def _muon_step(weight: Tensor, momentum: Tensor, rate: float) -> None:
    """Step along the orthogonalised Nesterov momentum (Jordan et al. 2024).

    torch's own Muon takes only matrices, and works in bfloat16, which most CPUs emulate slowly.
    """
    assert weight.grad is not None
    momentum.mul_(MOMENTUM).add_(weight.grad)
    update = (weight.grad + MOMENTUM * momentum).flatten(1)
    update /= update.norm() + 1e-7
    for _ in range(5):  # Newton–Schulz iterations, which push every singular value towards 1
        gram = update @ update.T
        update = 3.4445 * update + (-4.7750 * gram + 2.0315 * gram @ gram) @ update
    weight.mul_(1 - rate * DECAY).sub_(update.view(weight.shape), alpha=rate)
