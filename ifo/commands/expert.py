"""`ifo expert`"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from ifo import methods
from ifo.arrays import Array
from ifo.config import EXPERT_LEARNING, Learning
from ifo.devices import learner_device, seeded
from ifo.errors import RunError
from ifo.evaluation import summarise
from ifo.learn.driver import train_in_rounds
from ifo.learn.loop import Learner
from ifo.learn.state import restore_state
from ifo.options import Expert
from ifo.policy import Context
from ifo.results import Result
from ifo.run import SUMMARY, Run
from ifo.sim.episodes import Stage
from ifo.sim.pool import Pool
from ifo.sim.task import open_task
from ifo.sim.viewing import Viewing
from ifo.storage import write_json


def expert(
    env: str, out: str | PathLike[str], extra_reward: Callable[[Array], Array] | None = None, **keywords: Any
) -> Result:
    """Train on the environment's reward. `extra_reward` maps observations [..., O] to rewards that are added."""
    options = Expert(env=env, out=Path(out), **keywords)
    task, run = open_task(options.env), Run(options.out)
    # A run goes on with the tuning that it began with.
    learning = Learning(**run.settings["learning"]) if run.exists else EXPERT_LEARNING
    settings = {
        "env": task.name,
        "method": f"{options.reward} reward",
        "seed": options.seed,
        "learning": asdict(learning),
    }
    run.check_writable(settings)
    if not run.is_finished(options.steps):
        with seeded(options.seed), Pool(task, Viewing("reward"), learning.environments) as pool:
            learner = Learner(task, learning, learner_device(options.device), Context())
            if options.start_from:
                _adopt(learner, Run(Path(options.start_from)), task.name)
            with run.writing(settings, learner.actor.snapshot()):
                # Closed before the summary opens its own: two copies may share PyBullet's default client.
                with closing(Stage(task)) as stage:
                    recipe = methods.expert(pool, stage, learner, options.reward, extra_reward)
                    standing = train_in_rounds(run, pool, recipe, options.seed, options.steps)
                write_json(run.path / SUMMARY, summarise(run, task, standing)[0])
    return Result(run.summary or {}, out=str(run.path))


def _adopt(learner: Learner, earlier: Run, env: str) -> None:
    if earlier.settings["env"] != env or not (checkpoint := earlier.checkpoint()):
        raise RunError(f"{earlier.path} has no checkpoint for {env} to start from.")
    restore_state({"learner": learner}, checkpoint[0])
