"""True states and actions beside a clip, for the privileged methods: `NAME.npz` beside `NAME.mp4`."""

import io
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from gymnasium.spaces import Discrete

from ifo.arrays import Array
from ifo.errors import FootageError
from ifo.sim.task import Task
from ifo.storage import write_bytes

SUFFIX = ".npz"


def save_recorded(clip: Path, observations: Array, actions: Array) -> None:
    content = io.BytesIO()
    np.savez(content, observations=observations, actions=actions)
    write_bytes(clip.with_suffix(SUFFIX), content.getvalue())


def read_recorded(clips: list[Path], task: Task, method: str) -> tuple[Array, Array]:
    """Observations [T, O] and the actions taken on them, over all the clips."""
    paths = [clip.with_suffix(SUFFIX) for clip in clips]
    if missing := [path for path in paths if not path.is_file()]:
        raise FootageError(
            f"{method} is privileged: it needs the demonstrator's true states and actions, which videos do not hold,"
            f" and {missing[0]} is missing. `ifo record RUN --states` saves them beside its clips."
        )
    observations, actions = zip(*(_read(path, task) for path in paths), strict=True)
    return np.concatenate(observations), np.concatenate(actions)


def _read(path: Path, task: Task) -> tuple[Array, Array]:
    space = task.action_space
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            observations, actions = file["observations"].astype(np.float32), file["actions"].astype(np.float32)
    except (ValueError, KeyError, BadZipFile) as error:
        raise FootageError(f"{path} does not hold the arrays `observations` and `actions`: {error}") from error
    steps = max(observations.shape[:1] or (0,))
    if not steps or (observations.shape, actions.shape) != (
        (steps, task.observation_size),
        (steps, *(space.shape or ())),
    ):
        raise FootageError(
            f"{path} has observations {observations.shape} and actions {actions.shape}, which do not fit {task.name}."
        )
    if not (np.isfinite(observations).all() and np.isfinite(actions).all()):
        raise FootageError(f"{path} holds numbers that are not finite.")
    if not isinstance(space, Discrete):
        return observations, actions
    if not np.isin(actions, space.start + np.arange(space.n)).all():
        raise FootageError(f"{path} holds actions outside {space}.")
    return observations, actions.astype(int)
