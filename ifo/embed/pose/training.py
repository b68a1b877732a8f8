"""Train a keypoint network on a robot's own renders."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ifo.embed.ahead import one_ahead
from ifo.embed.pose.network import KeypointNetwork, keypoint_loss
from ifo.embed.pose.studio import Sample, Studio
from ifo.sim.task import Task

BATCH = 32
FRESH = 14  # new images in a batch; the rest are recent ones in other colours, which cost nothing to draw
MEMORY = 6000
FILTER_RATE, HEAD_RATE, MOMENTUM, DECAY = 0.02, 6e-3, 0.9, 0.03
WARM_UP_STEPS = 30


def train_network(
    network: KeypointNetwork, task: Task, decoys: list[Task], steps: int, seed: int, device: torch.device
) -> Iterator[dict[str, float]]:
    """Yields the losses of each step. Filters learn by Muon, which needs fewer images than Adam does."""
    network.to(device).train()
    filters = [weight for name, weight in network.named_parameters() if weight.ndim == 4 and "head" not in name]
    others = [weight for name, weight in network.named_parameters() if weight.ndim != 4 or "head" in name]
    momenta = [torch.zeros_like(weight) for weight in filters]
    adam = torch.optim.Adam(others, betas=(0.9, 0.99))
    with closing(Studio(task, decoys, seed)) as studio, closing(one_ahead(_batches(studio))) as batches:
        for step in range(steps):
            images, pixels, is_robot, is_decoy = (part.to(device) for part in next(batches))
            log_probabilities, places, identity = network(images)
            entropy, error = (loss[~is_decoy].mean() for loss in keypoint_loss(log_probabilities, places, pixels))
            confusion = functional.binary_cross_entropy_with_logits(
                identity, is_robot.float(), pos_weight=torch.tensor(0.4)
            )
            network.zero_grad()
            (entropy + 0.4 * error + 1.5 * confusion).backward()

            rate = min((step + 1) / WARM_UP_STEPS, 1.0, 1.3 * (1 - step / steps) + 0.01)
            adam.param_groups[0]["lr"] = HEAD_RATE * rate
            adam.step()
            for weight, momentum in zip(filters, momenta, strict=True):
                _muon_step(weight, momentum, FILTER_RATE * rate)
            yield {"entropy": entropy.item(), "pixel_error": error.item(), "confusion": confusion.item()}
    network.eval()


def _batches(studio: Studio) -> Iterator[tuple[Tensor, ...]]:
    random = studio.random
    recent: deque[Sample] = deque(maxlen=MEMORY)
    while True:
        fresh = [studio.sample() for _ in range(FRESH)]
        recent.extend(fresh)
        old = [recent[index] for index in random.integers(len(recent), size=BATCH - FRESH)]
        images = [sample.image for sample in fresh]
        for sample in old:
            image = sample.image[..., random.permutation(3)]
            images.append(255 - image if random.random() < 0.3 else image)
        samples = fresh + old
        yield (
            torch.from_numpy(np.ascontiguousarray(images)),
            torch.from_numpy(np.array([sample.pixels for sample in samples], dtype=np.float32)),
            torch.tensor([sample.is_robot for sample in samples]),
            torch.tensor([sample.is_decoy for sample in samples]),
        )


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
