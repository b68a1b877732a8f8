"""Turn a folder of videos into a control policy.

The public names load on first use, so that `ifo --help` and `ifo.load` do not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ifo.errors import IfoError

if TYPE_CHECKING:
    from ifo.commands.calibrate import calibrate
    from ifo.commands.classify import classify
    from ifo.commands.compare import compare
    from ifo.commands.eval import eval
    from ifo.commands.expert import expert
    from ifo.commands.export import export
    from ifo.commands.inspect import inspect
    from ifo.commands.load import load
    from ifo.commands.play import play
    from ifo.commands.record import record
    from ifo.commands.train import train
    from ifo.video.read import read_frames

__all__ = [
    "IfoError",
    "calibrate",
    "classify",
    "compare",
    "eval",
    "expert",
    "export",
    "inspect",
    "load",
    "play",
    "read_frames",
    "record",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'ifo' has no attribute {name!r}")
    return getattr(import_module("ifo.video.read" if name == "read_frames" else f"ifo.commands.{name}"), name)
