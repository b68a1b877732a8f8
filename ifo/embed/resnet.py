"""The `resnet18` encoder: pretrained image features of the clips' frames and of the agent's rendered ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torchvision.models import resnet18

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.embed.reading import Reading, Status
from ifo.errors import IfoError
from ifo.sim.pool import Pool
from ifo.sim.rollout import thumbnail

HUB_MODEL, WEIGHTS_FILE = "timm/resnet18.a1_in1k", "model.safetensors"
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
COMPONENTS = 12
BATCH = 64


class ResNetEncoder:
    """It stops after the second stage and keeps a 4×4 grid: later stages forget where things are."""

    def __init__(self, folder: Path | None, device: torch.device) -> None:
        model = resnet18()
        try:
            path = folder / WEIGHTS_FILE if folder else Path(hf_hub_download(HUB_MODEL, WEIGHTS_FILE))
            model.load_state_dict(load_file(path))
        except (OSError, RuntimeError, SafetensorError) as error:
            source = folder or f"{HUB_MODEL} on the Hugging Face hub"
            raise IfoError(f"Cannot load ResNet-18 from {source}: {str(error).splitlines()[0]}") from error
        self.fingerprint = path.read_bytes()
        self.device = device
        stages = model.conv1, model.bn1, model.relu, model.maxpool, model.layer1, model.layer2
        self.network = nn.Sequential(*stages, nn.AdaptiveAvgPool2d(4), nn.Flatten()).eval().to(device)

    @torch.inference_mode()
    def embed(self, images: Array) -> Array:
        """[..., 2048] for thumbnails [..., H, W, 3]."""
        mean, std = (255 * torch.tensor(values, device=self.device) for values in (IMAGENET_MEAN, IMAGENET_STD))
        batches = torch.from_numpy(images).flatten(0, -4).split(BATCH)
        features = [self.network(((batch.to(self.device) - mean) / std).permute(0, 3, 1, 2)) for batch in batches]
        return torch.cat(features).cpu().numpy().reshape(*images.shape[:-3], -1)

    def read(self, frames: Iterable[tuple[float, Array]]) -> list[Reading]:
        thumbnails = ((seconds, thumbnail(frame)) for seconds, frame in frames)
        pieces: list[Reading] = []
        while batch := list(islice(thumbnails, BATCH)):
            seconds, images = map(np.array, zip(*batch, strict=True))
            count = len(batch)
            begins = (np.arange(count) == 0) & (not pieces)
            embeddings = self.embed(images).astype(np.float16)
            status, nothing = np.full(count, Status.USED), np.zeros(count, dtype=int)
            pieces.append(
                Reading(seconds, status, begins, embeddings, np.ones(count), nothing, np.zeros((count, 0, 2)))
            )
        return pieces

    def demonstration(self, readings: list[Reading], pool: Pool) -> Demonstration:
        everything = np.concatenate([reading.embeddings for reading in readings])
        sample = everything[:: 1 + len(everything) // 1500].astype(np.float32)
        _, spreads, directions = np.linalg.svd(sample - sample.mean(0), full_matrices=False)
        space = ImageSpace(self, directions[:COMPONENTS].T / (spreads[0] / np.sqrt(len(sample)) + 1e-6))
        stretches = []
        for reading in readings:
            moments = np.arange(reading.seconds[0], reading.seconds[-1], pool.viewing.stride * pool.task.step_seconds)
            projected = reading.embeddings @ space.projection
            stretches.append(np.column_stack([np.interp(moments, reading.seconds, column) for column in projected.T]))
        return Demonstration(space, [], pool.viewing.lag).keeping(stretches, falls_are_failures=False)

    def starts(self, demonstration: Demonstration) -> tuple[Array, Array] | None:
        return None


@dataclass(frozen=True, eq=False)
class ImageSpace:
    """The directions in which the clips' features vary most. Compression noise lies mostly in the others."""

    encoder: ResNetEncoder
    projection: Array  # [2048, C], scaled so that the first component has unit spread

    def embed(self, views: Array) -> Array:
        return self.encoder.embed(views) @ self.projection

    def features(self, before: Array, after: Array) -> Array:
        return np.concatenate([before, after - before], axis=-1)

    def precision(self) -> Array:
        return np.full(2 * self.projection.shape[1], 0.3)
