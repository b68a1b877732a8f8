"""Clips of the stored demonstrators, filmed on first use, and the scale on which a return becomes a score."""

import functools
import shutil
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import ifo
from ifo.sim.episodes import Stage
from ifo.sim.task import open_task
from ifo.video.write import write_video
from pipelines.looks import restyled_frames
from pipelines.samples import DEMONSTRATORS, RECIPES

WORK = Path("runs/demonstrations")
EPISODES, CONTROL_STEPS, FPS = 10, 150_000, 30
STOCK_SECONDS = 8
UNFAMILIAR_LOOKS, UNFAMILIAR_SECONDS = range(220, 225), 5  # those from 100 to 219 served for tuning


def stock_clips(name: str, count: int = 2) -> Path:
    """From the stock camera, with the true states beside them for the privileged methods."""
    folder = WORK / f"{name}-{count}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        ifo.record(DEMONSTRATORS / name, partial, clips=count, seconds=STOCK_SECONDS, states=True)
        partial.rename(folder)
    return folder


def unfamiliar_clips(name: str) -> Path:
    """Each in a random look, with the true poses beside them for `pipelines.accuracy`."""
    folder, policy = WORK / f"{name}-unfamiliar", ifo.load(DEMONSTRATORS / name)
    folder.mkdir(parents=True, exist_ok=True)
    with closing(Stage(open_task(RECIPES[name].env), filmed=True)) as stage:
        for look in UNFAMILIAR_LOOKS:
            if not (truth := folder / f"{look}.npy").exists():
                poses: list[Any] = []
                frames = restyled_frames(stage, policy, look, UNFAMILIAR_SECONDS, poses)
                write_video(truth.with_suffix(".mp4"), frames, FPS)
                np.save(truth, poses)
    return folder


def mean_return(env: str, policy: Any) -> float:
    with closing(Stage(open_task(env))) as stage:
        return stage.mean_return(policy, EPISODES)


@functools.cache
def demonstrator_return(name: str) -> float:
    return mean_return(RECIPES[name].env, ifo.load(DEMONSTRATORS / name))


def idle_return(env: str) -> float:
    action = open_task(env).idle_action
    return mean_return(env, SimpleNamespace(predict=lambda *_: (action, None)))


@functools.cache
def floor(env: str) -> float:
    """The better of zero actions and the constant-reward control, unless that alone balances a pole."""
    if env.startswith("Inverted") and "Swingup" not in env:
        return idle_return(env)
    control = ifo.expert(env, WORK / f"control-{Path(env).stem}", reward="constant", steps=CONTROL_STEPS)
    return max(idle_return(env), mean_return(env, ifo.load(control)))


def score(found: float, lowest: float, demonstrator: float) -> float:
    return round((found - lowest) / (demonstrator - lowest), 2) + 0.0  # not -0.0
