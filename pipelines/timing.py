"""Time a command as a user runs it."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil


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
