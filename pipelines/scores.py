"""Measure `ifo train` as a user runs it: `python -m pipelines.scores [CASE[:SEED] ...]`.

It adds each run to docs/scores.csv, and skips those already there.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from joblib import cpu_count

import ifo
from ifo.embed.pose.encoder import BUILT_IN
from pipelines.demonstrations import EPISODES, demonstrator_return, floor, score, unfamiliar_clips
from pipelines.samples import RECIPES, SAMPLES
from pipelines.tables import measure_missing
from pipelines.timing import timed

TABLE, WORK = Path("docs/scores.csv"), Path("runs/scores")
RESTYLED = *BUILT_IN, "swingup"
# A case is a folder of sample videos, or a stored demonstrator in unfamiliar looks.
CASES = [*(name for name, sample in RECIPES.items() if sample.clips), *(f"{name}-unfamiliar" for name in RESTYLED)]


def demonstration(case: str) -> tuple[Path, float]:
    """The case's clips, and their demonstrator's return."""
    name, _, unfamiliar = case.partition("-")
    if unfamiliar:
        return unfamiliar_clips(name), demonstrator_return(name)
    return SAMPLES / name, json.loads((SAMPLES / name / "expert.json").read_text())["return"]


def measure(case: str, seed: int) -> dict[str, Any]:
    sample, run = RECIPES[case.partition("-")[0]], WORK / f"{case}-{seed}"
    (clips, demonstrator), lowest = demonstration(case), floor(sample.env)
    shutil.rmtree(run, ignore_errors=True)
    flags = "--env", sample.env, "--out", str(run), "--seed", str(seed), *sample.flags
    seconds, gigabytes = timed("train", clips, *flags)
    figures = ifo.eval(run, episodes=EPISODES)
    return {
        "score": score(figures["return"], lowest, demonstrator),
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
