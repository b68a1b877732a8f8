"""The environment of a stored run."""

import numpy as np

from ifo.errors import RunError
from ifo.run import Run
from ifo.sim.task import Task, is_model_file, open_task


def task_of(run: Run, env: str | None) -> Task:
    """A run may come from anyone, so a module that it names is imported only if the user names it too."""
    stored = run.settings["env"]
    if env is None and ":" in stored and not is_model_file(stored):
        raise RunError(f"{run.path} was trained in an environment from a module. To import it, add --env {stored}")
    task, policy = open_task(env or stored), run.policy()
    if task.observation_size != policy.observation_size or np.size(task.idle_action) != len(policy.low):
        raise RunError(f"The policy in {run.path} does not fit the observations and actions of {task.name}.")
    return task
