"""Jobs as processes on this machine."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from joblib import cpu_count

from ifo.sim.workers import SINGLE_THREADED

Job = dict[str, Any]  # the keywords of `job.work`


def run_job(job: Job, running: list[subprocess.Popen[str]] | None = None) -> str | None:
    """Returns why it failed, if it did. It has one core, so that results and times do not depend on the machine's."""
    command = [sys.executable, "-P", "-m", "ifo.jobs.job", json.dumps(job, default=str)]
    environment = os.environ | SINGLE_THREADED | {"LOKY_MAX_CPU_COUNT": "1"}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, errors="replace", **pipes) as process:
        if running is not None:
            running.append(process)
        assert process.stderr
        last_lines = process.stderr.read().strip().splitlines()[-1:]
        status = process.wait()  # before its input is closed, which tells it that its parent is gone
    if status < 0:
        return f"killed by signal {-status}"
    return "".join(last_lines) or f"exit status {status}" if status else None


def run_locally(jobs: list[Job]) -> Iterator[tuple[Job, str | None]]:
    """Yields each job as it ends, with why it failed."""
    running: list[subprocess.Popen[str]] = []
    threads = ThreadPoolExecutor(cpu_count())
    try:
        futures = {threads.submit(run_job, job, running): job for job in jobs}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for process in running:
            process.kill()
