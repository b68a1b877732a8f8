"""Measure `ifo train` as a user runs it: `python -m pipelines.scores [CASE[:SEED] ...]`.

It needs the experts of `pipelines.samples`, adds each run to docs/scores.csv, and skips those already there.
"""

import functools
import json
import shutil
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from joblib import cpu_count

import ifo
from ifo.embed.pose.encoder import BUILT_IN
from ifo.sim.episodes import Stage
from ifo.sim.task import open_task
from ifo.video.write import write_video
from pipelines.bundled import bundled_policy
from pipelines.looks import restyled_frames
from pipelines.samples import EXPERTS, RECIPES, SAMPLES
from pipelines.tables import measure_missing
from pipelines.timing import timed

TABLE, WORK = Path("docs/scores.csv"), Path("runs/scores")
EPISODES, CONTROL_STEPS = 10, 150_000
UNFAMILIAR_LOOKS, UNFAMILIAR_SECONDS = range(210, 215), 5  # looks from 100 and from 200 served for tuning
# A case is a sample, as it is or in unfamiliar looks, or PyBullet's own expert for the sample's robot.
CASES = [
    *(name for name, sample in RECIPES.items() if sample.clips),
    *(f"{name}-unfamiliar" for name in (*BUILT_IN, "swingup")),
    "hopper-bundled",
    "ant-bundled",
]


def mean_return(env: str, policy: Any) -> float:
    with closing(Stage(open_task(env))) as stage:
        return stage.mean_return(policy, EPISODES)


def idle(env: str) -> Any:
    action = open_task(env).idle_action
    return SimpleNamespace(predict=lambda *_: (action, None))


@functools.cache
def floor(env: str) -> float:
    """The better of zero actions and the constant-reward control, which alone balances a pole."""
    control = ifo.load(ifo.expert(env, WORK / f"control-{Path(env).stem}", reward="constant", steps=CONTROL_STEPS))
    balances = env.startswith("Inverted") and "Swingup" not in env
    return max(mean_return(env, policy) for policy in ([idle(env)] if balances else [idle(env), control]))


@functools.cache
def demonstration(case: str) -> tuple[Path, float]:
    """The case's clips, filmed if need be, and their demonstrator's return."""
    name, _, kind = case.partition("-")
    env, folder = RECIPES[name].env, WORK / "clips" / case
    if not kind:
        return SAMPLES / name, json.loads((SAMPLES / name / "expert.json").read_text())["return"]
    policy: Any = bundled_policy(env) if kind == "bundled" else ifo.load(EXPERTS / name)
    folder.mkdir(parents=True, exist_ok=True)
    with closing(Stage(open_task(env), filmed=True)) as stage:
        for seed in range(2) if kind == "bundled" else UNFAMILIAR_LOOKS:
            if not (clip := folder / f"{seed}.mp4").exists():
                if kind == "bundled":
                    write_video(clip, stage.film(policy, seed, 10, 30), 30)
                else:
                    poses: list[Any] = []
                    write_video(clip, restyled_frames(stage, policy, seed, UNFAMILIAR_SECONDS, poses), 30)
                    np.save(clip.with_suffix(".npy"), poses)  # for pipelines.accuracy; training reads only videos
    return folder, mean_return(env, policy)


def measure(case: str, seed: int) -> dict[str, Any]:
    sample, run = RECIPES[case.partition("-")[0]], WORK / f"{case}-{seed}"
    (clips, demonstrator), lowest = demonstration(case), floor(sample.env)
    shutil.rmtree(run, ignore_errors=True)
    flags = "--env", sample.env, "--out", str(run), "--seed", str(seed), *sample.flags
    seconds, gigabytes = timed("train", clips, *flags)
    figures = ifo.eval(run, episodes=EPISODES)
    return {
        "score": round((figures["return"] - lowest) / (demonstrator - lowest), 2),
        "return": round(figures["return"]),
        "demonstrator": round(demonstrator),
        "floor": round(lowest),
        "falls": figures["terminations"],
        "speed": round(figures["imitation"]["speed"], 2) if "imitation" in figures else "",
        "pose_degrees": round(figures["imitation"]["pose_degrees"], 1) if "imitation" in figures else "",
        "steps": json.loads((run / "summary.json").read_text())["steps"],
        "cores": cpu_count(),
        "seconds": round(seconds),
        "gigabytes": round(gigabytes, 2),
    }


if __name__ == "__main__":
    measure_missing(TABLE, sys.argv[1:] or CASES, measure)
