"""Trained keypoint networks on disk: those shipped with the package, and those in the user's cache."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from ifo.arrays import Array
from ifo.embed.pose.network import KeypointNetwork
from ifo.errors import DamagedFileError
from ifo.sim.skeleton import ROOT, Skeleton
from ifo.storage import cache_folder, read_arrays, write_arrays

FORMAT = 1
SHIPPED = Path(__file__).parent / "shipped"


def cached_path(skeleton: Skeleton) -> Path:
    return (
        cache_folder()
        / "encoders"
        / f"{hashlib.sha256(_geometry(skeleton).round(3).tobytes()).hexdigest()[:16]}.safetensors"
    )


def find_weights(skeleton: Skeleton) -> Path | None:
    """An encoder belongs to a shape and not to a name, so every environment with that robot shares it."""
    for path in (
        *sorted(cached_path(skeleton).parent.glob("*.safetensors")),
        *sorted(SHIPPED.glob("*.safetensors")),
    ):
        with suppress(DamagedFileError):
            arrays, notes = read_arrays(path)
            if notes["format"] == FORMAT and _is_for(arrays, skeleton):
                return path
    return None


def save_network(path: Path, network: KeypointNetwork, skeleton: Skeleton) -> None:
    arrays = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    arrays = {name: array.astype(np.float16) if array.ndim > 1 else array for name, array in arrays.items()}
    write_arrays(path, arrays | {"geometry": _geometry(skeleton)}, {"format": FORMAT})


def load_network(path: Path, skeleton: Skeleton) -> KeypointNetwork:
    """Of another robot's file, only the layers before the outputs are kept."""
    arrays, _ = read_arrays(path)
    network = KeypointNetwork(len(skeleton.keypoints))
    new_heads = not _is_for(arrays, skeleton)
    own = network.state_dict()
    network.load_state_dict(
        {name: own[name] if new_heads and "head" in name else torch.tensor(arrays[name]) for name in own}
    )
    return network.eval()


def _is_for(arrays: dict[str, Array], skeleton: Skeleton) -> bool:
    stored, wanted = arrays["geometry"], _geometry(skeleton)
    return stored.shape == wanted.shape and np.allclose(stored, wanted, atol=0.005 * skeleton.size)


def _geometry(skeleton: Skeleton) -> Array:
    parts = (
        skeleton.keypoints,
        skeleton.carriers,
        skeleton.bones,
        skeleton.bone_radii,
        skeleton.axes,
        skeleton.movable[:ROOT],
    )
    return np.concatenate([part.ravel() for part in parts])
