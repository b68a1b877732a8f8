"""`ifo.load`"""

from os import PathLike
from pathlib import Path

from ifo.policy import Policy
from ifo.run import Run


def load(run: str | PathLike[str], mode: int = 0) -> Policy:
    """A run's best policy. It needs neither torch nor the videos."""
    return Run(Path(run)).policy().in_mode(mode)
