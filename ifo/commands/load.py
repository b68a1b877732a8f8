"""`ifo.load`"""

from os import PathLike
from pathlib import Path

from ifo.errors import RunError
from ifo.policy import Policy
from ifo.run import Run


def load(run: str | PathLike[str], mode: int = 0) -> Policy:
    """A run's best policy. It needs neither torch nor the videos."""
    policy = Run(Path(run)).policy()
    if mode != 0:
        raise RunError(f"{Path(run)} has one mode, 0, and no mode {mode}.")
    return policy
