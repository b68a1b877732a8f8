"""Output folders that one process writes at a time, and only with the settings that they began with."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ifo.errors import RunError

LOCK = ".lock"


def check_folder(path: Path, kind: str, stored: dict[str, Any] | None, wanted: dict[str, Any]) -> None:
    """Refuse a folder that holds anything but a `kind` with the `wanted` settings."""
    if stored is not None:
        if changes := list(_differences(stored, json.loads(json.dumps(wanted)))):
            listed = "".join(f"\n  {change}" for change in changes)
            raise RunError(f"{path} holds a {kind} with other settings. Choose another --out, or undo:{listed}")
    elif path.exists() and (path.is_file() or any(not _is_ours(entry) for entry in path.iterdir())):
        raise RunError(f"{path} exists and is not a {kind} folder. Choose another --out.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise RunError(f"Another process is training in {path}.") from error
    try:
        yield
    finally:
        lock.release()


def _is_ours(entry: Path) -> bool:
    return entry.name == LOCK or entry.match(".*.partial")


def _differences(stored: dict[str, Any], wanted: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key in sorted(stored.keys() | wanted.keys()):
        old, new = stored.get(key), wanted.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, new, f"{prefix}{key}: ")
        elif old != new and prefix == "clips: ":
            yield f"the clip {key} {'is new' if old is None else 'is gone' if new is None else 'has changed'}"
        elif old != new:
            yield f"{prefix}{key} was {old}, and is now {new}"
