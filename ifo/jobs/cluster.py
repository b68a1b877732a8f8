"""Jobs on a Ray cluster. Clips go out and run folders come back through Ray, so no disk is shared."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ifo.errors import IfoError
from ifo.folders import LOCK, locked
from ifo.jobs.job import MEASURED
from ifo.jobs.local import Job, run_job
from ifo.run import SETTINGS, SUMMARY
from ifo.storage import write_bytes

RETRIES = 3

Files = dict[str, bytes]


def run_on_ray(jobs: list[Job], inputs: dict[str, Path], address: str) -> Iterator[tuple[Job, str | None]]:
    """`inputs` are the files of the videos' folder, by name. A job whose worker or node dies starts again."""
    try:
        import ray
    except ImportError as error:
        raise IfoError('--ray-address needs the ray extra: pip install ".[ray]"') from error
    try:
        connection = ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise IfoError(f"Cannot reach a Ray cluster at {address}: {error}") from error
    with connection:
        clips = ray.put({name: path.read_bytes() for name, path in inputs.items()})
        remote: Any = ray.remote(_on_node).options(
            num_cpus=1, max_retries=RETRIES, retry_exceptions=[ChildProcessError]
        )
        waiting = {remote.remote(job, clips, _packed(Path(job["out"]))): job for job in jobs}
        while waiting:
            (ended,), _ = ray.wait(list(waiting))
            job = waiting.pop(ended)
            try:
                failure, files = ray.get(ended)
            except ray.exceptions.RayError as error:
                failure, files = str(error).strip().splitlines()[-1], {}
            with locked(Path(job["out"])):
                _unpack(files, Path(job["out"]))
            yield job, failure


def _on_node(job: Job, clips: Files, earlier: Files) -> tuple[str | None, Files]:
    with tempfile.TemporaryDirectory() as temporary:
        videos, out = Path(temporary, "videos"), Path(temporary, "run")
        _unpack(clips, videos)
        _unpack(earlier, out)
        failure = run_job(job | {"videos": videos, "out": out})
        if failure and ("killed by signal" in failure or "worker died" in failure):
            raise ChildProcessError(failure)
        return failure, _packed(out)


def _packed(folder: Path) -> Files:
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != LOCK]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _unpack(files: Files, folder: Path) -> None:
    """In an order that leaves a run which resumes, wherever it is cut short."""
    for name in sorted(files, key=lambda name: (name != SETTINGS, name == MEASURED, name == SUMMARY)):
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise IfoError(f"The cluster sent {name!r}, which lies outside the run's folder.")
        write_bytes(folder / name, files[name])
