"""`ifo play`"""

import time
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ifo.arrays import Array
from ifo.errors import IfoError
from ifo.options import Play
from ifo.policy import Policy
from ifo.results import Result, output_file
from ifo.run import Run
from ifo.sim.bullet import bullet
from ifo.sim.episodes import Stage
from ifo.sim.stored import task_of
from ifo.video.write import write_video

FPS = 30


@dataclass
class Relay:
    """Policies that take over from each other."""

    policies: list[Policy]
    steps_each: float
    steps: int = 0

    def predict(self, observation: Any, state: Any = None) -> tuple[Array, Any]:
        policy = self.policies[min(int(self.steps / self.steps_each), len(self.policies) - 1)]
        self.steps += 1
        return policy.predict(observation, state)


def play(run: str | PathLike[str], out: str | PathLike[str] | None = None, **keywords: Any) -> Result:
    """Show one episode. `mode` is a latent code, or several that follow each other."""
    options = Play(run=Path(run), **keywords)
    stored, modes = Run(options.run), np.ravel(options.mode).tolist() or [0]
    task = task_of(stored, options.env)
    steps = min(max(1, round(options.seconds / task.step_seconds)), task.episode_steps)
    relay = Relay([stored.policy().in_mode(mode) for mode in modes], steps / len(modes))
    if options.gui:
        with closing(Stage(task, windowed=True)) as stage:
            _show(stage, relay, options.seed, steps)
    else:
        out = str(output_file(out, stored.path / "play.mp4", (".mp4", ".gif")))
        with closing(Stage(task, filmed=True)) as stage:
            write_video(out, stage.film(relay, options.seed, options.seconds, FPS), FPS)
    seconds = relay.steps * task.step_seconds
    early = seconds < steps * task.step_seconds - 2 / FPS
    return Result(out=None if options.gui else out, seconds=seconds, ended_early=early)


def _show(stage: Stage, relay: Relay, seed: int, steps: int) -> None:
    task, started = stage.task, time.perf_counter()
    try:
        for step, _ in enumerate(islice(stage.steps(relay, seed), steps + 1)):
            if task.skeleton:
                *_, yaw, pitch, distance, _ = bullet.getDebugVisualizerCamera(stage.client)
                if step == 0:  # afterwards the mouse may turn and zoom it
                    yaw, pitch, distance = 0, -20, 2.4 * task.skeleton.size
                bullet.resetDebugVisualizerCamera(distance, yaw, pitch, stage.pose()[:3], stage.client)
            time.sleep(max(0.0, started + step * task.step_seconds - time.perf_counter()))
    except bullet.error as error:
        raise IfoError("The window was closed.") from error
