"""Pretrained ResNet-18 features of a picture."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torchvision.models import resnet18

from ifo.arrays import Array
from ifo.errors import IfoError

HUB_MODEL, WEIGHTS_FILE = "timm/resnet18.a1_in1k", "model.safetensors"
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCH = 64


class ResNetFeatures:
    """It stops after the second stage and keeps a 4×4 grid: later stages forget where things are."""

    components, precision = 12, (0.3, 0.3)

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
    def __call__(self, images: Array) -> Array:
        """[..., 2048] for thumbnails [..., H, W, 3]."""
        mean, std = (255 * torch.tensor(values, device=self.device) for values in (IMAGENET_MEAN, IMAGENET_STD))
        batches = torch.from_numpy(images).flatten(0, -4).split(BATCH)
        features = [self.network(((batch.to(self.device) - mean) / std).permute(0, 3, 1, 2)) for batch in batches]
        return torch.cat(features).cpu().numpy().reshape(*images.shape[:-3], -1)
