"""Time a command as a user runs it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from ifo.run import SETTINGS, SUMMARY


class Training(NamedTuple):
    launched: float  # on the clock that dates files
    starts: float  # seconds from then to the first step
    stops: float
    steps_per_second: int


def timed(*arguments: object, cache: str | None = None) -> tuple[float, float]:
    """Runs `ifo ARGUMENTS`, with a cold cache unless given one. Returns seconds, and the peak in GB of the resident
    memory of all its processes."""
    command = [sys.executable, "-m", "ifo", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as cold:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, env=os.environ | {"IFO_CACHE": cache or cold}, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(part.memory_info().rss for part in [process, *process.children()]))
                process.wait(0.3)
        seconds = time.perf_counter() - started
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return seconds, peak / 1e9


def timed_training(clips: Path, env: str, out: Path, *flags: object, cache: str | None = None) -> Training:
    launched = time.time()
    seconds, _ = timed("train", clips, "--env", env, "--out", out, *flags, cache=cache)
    starts, summary = (out / SETTINGS).stat().st_mtime - launched, json.loads((out / SUMMARY).read_text())
    return Training(launched, starts, seconds, round(summary["steps"] / summary["seconds"]))
