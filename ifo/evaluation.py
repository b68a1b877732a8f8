"""Measure a stored policy in its environment. This is the only place where imitation meets the true reward."""

from contextlib import closing
from dataclasses import asdict
from typing import Any

import numpy as np

from ifo.embed.demonstration import Demonstration
from ifo.embed.likeness import likeness
from ifo.embed.pose.space import PoseSpace
from ifo.errors import RunError
from ifo.learn.standing import Standing
from ifo.run import DEMONSTRATION, Run
from ifo.sim.episodes import Episode, Stage
from ifo.sim.task import Task, is_model_file, open_task
from ifo.storage import read_arrays, write_arrays

SUMMARY_EPISODES = 5


def task_of(run: Run, env: str | None) -> Task:
    """A run may come from anyone, so a module that it names is imported only if the user names it too."""
    stored = run.settings["env"]
    if env is None and ":" in stored and not is_model_file(stored):
        raise RunError(f"{run.path} was trained in an environment from a module. To import it, add --env {stored}")
    task, policy = open_task(env or stored), run.policy()
    if task.observation_size != len(policy.weights[0]) or np.size(task.idle_action) != len(policy.low):
        raise RunError(f"The policy in {run.path} does not fit the observations and actions of {task.name}.")
    return task


def save_demonstration(run: Run, demonstration: Demonstration) -> None:
    """Keep the recovered poses, so that the run can be measured after its videos are gone."""
    if isinstance(demonstration.space, PoseSpace):
        arrays = {"poses": np.concatenate(demonstration.stretches), "readable": demonstration.space.readable}
        notes = {"lengths": [len(poses) for poses in demonstration.stretches], "lag": demonstration.lag}
        write_arrays(run.path / DEMONSTRATION, arrays, notes)


def stored_demonstration(run: Run, task: Task) -> Demonstration | None:
    if not (run.path / DEMONSTRATION).exists():
        return None
    arrays, notes = read_arrays(run.path / DEMONSTRATION)
    stretches = np.split(arrays["poses"], np.cumsum(notes["lengths"])[:-1])
    return Demonstration(PoseSpace(task.robot()[1], arrays["readable"]), stretches, notes["lag"])


def evaluate(run: Run, task: Task, count: int, seed: int) -> tuple[dict[str, Any], list[Episode]]:
    policy, demonstration = run.policy(), stored_demonstration(run, task)
    with closing(Stage(task)) as stage:
        episodes = [stage.episode(policy, seed + index) for index in range(count)]
    returns = [episode.total_reward for episode in episodes]
    figures: dict[str, Any] = {
        "return": float(np.mean(returns)),
        "returns": returns,
        "lengths": [episode.steps for episode in episodes],
        "terminations": sum(episode.terminated for episode in episodes),
    }
    if demonstration:
        still = task.robot()[1].rest[None]
        for name, motions in (
            ("imitation", [episode.poses for episode in episodes]),
            ("standing_still", [still]),
        ):
            figures[name] = asdict(likeness(demonstration, motions, demonstration.lag * task.step_seconds))
    return figures, episodes


def summarise(run: Run, task: Task, standing: Standing) -> tuple[dict[str, Any], list[Episode]]:
    """A finished run's summary, and the episodes that it was measured on."""
    figures, episodes = evaluate(run, task, SUMMARY_EPISODES, seed=0)
    training = {"steps": standing.steps, "seconds": standing.seconds, "policy_steps": standing.best_steps}
    return {"env": task.name, **training, "learned": standing.learned, **figures}, episodes
