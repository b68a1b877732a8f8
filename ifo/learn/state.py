"""Networks and their optimisers as flat named arrays, for checkpoints without pickles."""

import torch
from torch import nn

from ifo.arrays import Array


def state_arrays(parts: dict[str, nn.Module]) -> dict[str, Array]:
    """Each part keeps its Adam in an attribute named `optimiser`."""
    tensors: dict[str, torch.Tensor] = {}
    for name, part in parts.items():
        tensors |= {f"{name}/weights/{key}": value for key, value in part.state_dict().items()}
        for index, moments in _optimiser(part).state_dict()["state"].items():
            tensors |= {f"{name}/adam/{index}/{key}": value for key, value in moments.items()}
    return {key: value.cpu().numpy() for key, value in tensors.items()}


def restore_state(parts: dict[str, nn.Module], arrays: dict[str, Array]) -> None:
    def under(prefix: str) -> dict[str, torch.Tensor]:
        return {
            key.removeprefix(prefix): torch.tensor(value) for key, value in arrays.items() if key.startswith(prefix)
        }

    for name, part in parts.items():
        part.load_state_dict(under(f"{name}/weights/"))
        groups = _optimiser(part).state_dict()["param_groups"]
        moments = {index: under(f"{name}/adam/{index}/") for index in groups[0]["params"]}
        _optimiser(part).load_state_dict({"param_groups": groups, "state": {i: m for i, m in moments.items() if m}})


def _optimiser(part: nn.Module) -> torch.optim.Optimizer:
    return vars(part)["optimiser"]
