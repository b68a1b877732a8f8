"""Measure `ifo train` as a user runs it: `python -m pipelines.scores [CASE[:SEED] ...]`.

It needs the experts of `pipelines.samples`, adds each run to docs/scores.csv, and skips those already there.
"""

import csv
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from joblib import cpu_count

import ifo
from ifo.sim.episodes import Stage
from ifo.sim.task import open_task
from ifo.video.write import write_video
from pipelines.bundled import bundled_policy
from pipelines.looks import restyled_frames
from pipelines.samples import EXPERTS, RECIPES, SAMPLES

TABLE, WORK = Path("docs/scores.csv"), Path("runs/scores")
SEEDS, EPISODES, CONTROL_STEPS = 3, 10, 150_000
UNFAMILIAR_LOOKS, UNFAMILIAR_SECONDS = range(200, 205), 5
# A case is a sample, as it is or in unfamiliar looks, or PyBullet's own expert for the sample's robot.
CASES = [
    *RECIPES,
    *(f"{name}-unfamiliar" for name in RECIPES if name not in ("hopper_backward", "scamper", "classic_pendulum")),
    "hopper-bundled",
    "ant-bundled",
]


def mean_return(env: str, policy: Any) -> float:
    with closing(Stage(open_task(env))) as stage:
        return float(np.mean([stage.episode(policy, seed).total_reward for seed in range(EPISODES)]))


@functools.cache
def floor(env: str) -> float:
    """The better of zero actions and the constant-reward control, which alone balances a pole."""
    control = ifo.load(ifo.expert(env, WORK / f"control-{Path(env).stem}", reward="constant", steps=CONTROL_STEPS))
    idle = replace(control, low=0 * control.low, high=0 * control.high)
    balances = env.startswith("Inverted") and "Swingup" not in env
    return max(mean_return(env, policy) for policy in ([idle] if balances else [idle, control]))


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


def timed(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak of the resident memory of all its processes in GB, with a cold cache."""
    with tempfile.TemporaryDirectory() as cache:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, env=os.environ | {"IFO_CACHE": cache}, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(part.memory_info().rss for part in [process, *process.children()]))
            time.sleep(0.3)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, peak / 1e9


def measure(case: str, seed: int) -> dict[str, Any]:
    sample, run = RECIPES[case.partition("-")[0]], WORK / f"{case}-{seed}"
    (clips, demonstrator), lowest = demonstration(case), floor(sample.env)
    shutil.rmtree(run, ignore_errors=True)
    flags = "--env", sample.env, "--out", str(run), "--seed", str(seed), *sample.flags
    seconds, gigabytes = timed([sys.executable, "-m", "ifo", "train", str(clips), *flags])
    figures = ifo.eval(run, episodes=EPISODES)
    return {
        "case": case,
        "seed": seed,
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
    for wanted in sys.argv[1:] or CASES:
        chosen, _, only = wanted.partition(":")
        for number in [int(only)] if only else range(SEEDS):
            rows = list(csv.DictReader(TABLE.read_text().splitlines())) if TABLE.exists() else []
            if not any((row["case"], row["seed"]) == (chosen, str(number)) for row in rows):
                result = measure(chosen, number)
                print(result, flush=True)
                with TABLE.open("a", newline="") as file:
                    csv.writer(file, lineterminator="\n").writerows(
                        [result.values()] if rows else [result, result.values()]
                    )
