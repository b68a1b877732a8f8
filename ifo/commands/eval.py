"""`ifo eval`"""

from os import PathLike
from pathlib import Path
from typing import Any

from ifo.evaluation import evaluate
from ifo.options import Eval
from ifo.results import Result
from ifo.run import Run
from ifo.sim.stored import task_of


def eval(run: str | PathLike[str], **keywords: Any) -> Result:
    """The policy's return in the stock environment, and its distance from the demonstration."""
    options = Eval(run=Path(run), **keywords)
    stored = Run(options.run)
    task = task_of(stored, options.env)
    return Result(
        out=str(stored.path), env=task.name, **evaluate(stored, task, options.episodes, options.seed, options.mode)[0]
    )
