"""What more cores and a GPU bring: `python -m pipelines.hardware [JOB-DEVICE-CORES ...]`.

Run it on an idle machine with 16 cores and a CUDA GPU. Each case adds a row to runs/hardware.csv, unless it is there.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from pipelines.samples import RECIPES, SAMPLES
from pipelines.tables import measure_missing
from pipelines.timing import timed, timed_training

TABLE = Path("runs/hardware.csv")
STEPS, CORES = 200_000, sorted(os.sched_getaffinity(0))
SETUPS = "cpu-2", "cpu-4", "cpu-8", "cpu-16", "auto-16", "cuda-16"
CASES = [
    *(f"{robot}-{setup}" for robot in ("hopper", "ant") for setup in SETUPS),
    *(f"calibrate-{setup}" for setup in ("cpu-2", "cpu-16", "cuda-2", "cuda-16")),
]


def measure(case: str, seed: int) -> dict[str, Any]:
    job, device, cores = case.split("-")
    if int(cores) > len(CORES):
        raise SystemExit(f"{case} needs more cores than the {len(CORES)} here")
    os.sched_setaffinity(0, CORES[: int(cores)])
    flags = "--device", device, "--seed", seed
    if job == "calibrate":
        seconds, _ = timed("calibrate", "--env", RECIPES["scamper"].env, *flags)
        return {"seconds": round(seconds), "starts": None, "steps_per_second": None}
    with tempfile.TemporaryDirectory() as out:
        run = timed_training(SAMPLES / job, RECIPES[job].env, Path(out), "--steps", STEPS, *flags)
    return {"seconds": round(run.stops), "starts": round(run.starts, 1), "steps_per_second": run.steps_per_second}


if __name__ == "__main__":
    TABLE.parent.mkdir(exist_ok=True)
    measure_missing(TABLE, sys.argv[1:] or CASES, measure, seeds=1)
