"""The demonstration in a run folder, so that the run can be measured and can name modes after its videos are gone."""

import numpy as np

from ifo.embed.demonstration import Demonstration, Space, Stretch
from ifo.embed.images import Features, ImageSpace
from ifo.embed.pose.space import PoseSpace
from ifo.run import DEMONSTRATION, Run
from ifo.sim.task import Task
from ifo.storage import read_arrays, write_arrays


def save_demonstration(run: Run, shown: Demonstration) -> None:
    rows = np.concatenate(shown.tracks)
    if isinstance(shown.space, PoseSpace):
        arrays = {"poses": rows, "readable": shown.space.readable}
    else:
        assert isinstance(shown.space, ImageSpace)
        arrays = {"embeddings": rows, "projection": shown.space.projection}
    notes = {
        "lengths": [len(rows) for rows in shown.tracks],
        "modes": [stretch.mode for stretch in shown.stretches],
        "lag": shown.lag,
        "view_seconds": shown.view_seconds,
    }
    write_arrays(run.path / DEMONSTRATION, arrays, notes)


def stored_demonstration(run: Run, task: Task, features: Features | None) -> Demonstration:
    """`features` are those of the run's image encoder, if it has one."""
    arrays, notes = read_arrays(run.path / DEMONSTRATION)
    space: Space = (
        ImageSpace(features, arrays["projection"]) if features else PoseSpace(task.robot()[1], arrays["readable"])
    )
    tracks = np.split(arrays["embeddings" if features else "poses"], np.cumsum(notes["lengths"])[:-1])
    notes = {"modes": [0] * len(tracks), "view_seconds": task.step_seconds} | notes  # format 1 has neither
    stretches = [Stretch(rows, mode=mode) for rows, mode in zip(tracks, notes["modes"], strict=True)]
    return Demonstration(space, stretches, notes["lag"], notes["view_seconds"])


def stored_poses(run: Run, task: Task) -> Demonstration | None:
    is_posed = run.settings.get("encoder") == "pose" and (run.path / DEMONSTRATION).exists()
    return stored_demonstration(run, task, None) if is_posed else None
