"""Measure a stored policy in its environment. This is the only place where imitation meets the true reward."""

from contextlib import closing
from dataclasses import asdict
from typing import Any

import numpy as np

from ifo.embed.likeness import likeness
from ifo.embed.stored import stored_poses
from ifo.learn.standing import Standing
from ifo.run import Run
from ifo.sim.episodes import Episode, Stage
from ifo.sim.task import Task

SUMMARY_EPISODES = 5


def evaluate(
    run: Run, task: Task, count: int, seed: int, mode: int | None
) -> tuple[dict[str, Any], list[list[Episode]]]:
    """The figures of `mode`, and its episodes. Without one: mode 0's figures, with every mode's under "modes"."""
    policy, shown = run.policy(), stored_poses(run, task)
    figures, played = [], []
    with closing(Stage(task)) as stage:
        for code in range(policy.context.modes) if mode is None else [mode]:
            episodes = [stage.episode(policy.in_mode(code), seed + index) for index in range(count)]
            returns = [episode.total_reward for episode in episodes]
            own: dict[str, Any] = {
                "return": float(np.mean(returns)),
                "returns": returns,
                "lengths": [episode.steps for episode in episodes],
                "terminations": sum(episode.terminated for episode in episodes),
            }
            if shown:
                own["imitation"] = asdict(likeness(shown.by_mode[code], [episode.poses for episode in episodes]))
                own["standing_still"] = asdict(likeness(shown.by_mode[code], [task.robot()[1].rest[None]]))
            figures.append(own)
            played.append(episodes)
    return figures[0] | ({"modes": figures} if len(figures) > 1 else {}), played


def summarise(run: Run, task: Task, standing: Standing) -> tuple[dict[str, Any], list[list[Episode]]]:
    """A finished run's summary, and for each mode the episodes that it was measured on."""
    figures, episodes = evaluate(run, task, SUMMARY_EPISODES, seed=0, mode=None)
    training = {"steps": standing.steps, "seconds": standing.seconds, "policy_steps": standing.best_steps}
    method = run.settings["method"]
    return {"env": task.name, "method": method, **training, **figures}, episodes
