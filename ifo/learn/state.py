"""Networks and their optimisers as flat named arrays, for checkpoints without pickles."""

import torch
from torch import nn

from ifo.arrays import Array


def state_arrays(parts: dict[str, nn.Module]) -> dict[str, Array]:
    return {key: tensor.cpu().numpy() for key, tensor in _tensors(parts).items()}


def restore_state(parts: dict[str, nn.Module], arrays: dict[str, Array]) -> None:
    for key, tensor in _tensors(parts).items():
        if key in arrays:  # an earlier format may lack a network, or an optimiser that had taken no step
            tensor.copy_(torch.tensor(arrays[key]))


def _tensors(parts: dict[str, nn.Module]) -> dict[str, torch.Tensor]:
    """Each part keeps its Adam in an attribute named `optimiser`."""
    tensors: dict[str, torch.Tensor] = {}
    for name, part in parts.items():
        tensors |= {f"{name}/weights/{key}": tensor for key, tensor in part.state_dict().items()}
        for key, moments in vars(part)["optimiser"].state.items():
            tensors |= {f"{name}/adam/{index}/{key}": tensor for index, tensor in enumerate(moments)}
    return tensors
