"""A run folder: its settings, metrics, checkpoint and policy. docs/run-format.md describes the files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ifo.arrays import Array
from ifo.errors import RunError
from ifo.policy import Policy
from ifo.storage import read_arrays, read_json, write_arrays, write_bytes, write_json

FORMAT = 1
SETTINGS, METRICS, CHECKPOINT, POLICY = (
    "run.json",
    "metrics.jsonl",
    "checkpoint.safetensors",
    "policy.safetensors",
)
DEMONSTRATION, SUMMARY, VIDEO, REPORT = (
    "demonstration.safetensors",
    "summary.json",
    "side_by_side.mp4",
    "report.html",
)
LOCK = ".lock"


@dataclass(frozen=True)
class Run:
    path: Path

    @property
    def settings(self) -> dict[str, Any]:
        if not (self.path / SETTINGS).is_file():
            raise RunError(f"{self.path} is not a run folder: it has no {SETTINGS}.")
        settings = read_json(self.path / SETTINGS)
        if not isinstance(settings, dict) or settings.get("format") != FORMAT:
            raise RunError(f"{self.path} is not in run format {FORMAT}. If a newer ifo wrote it, upgrade.")
        return settings

    @property
    def summary(self) -> dict[str, Any] | None:
        """None until training has finished."""
        return read_json(self.path / SUMMARY) if (self.path / SUMMARY).is_file() else None

    def is_finished(self, budget: int | None) -> bool:
        """Whether training has ended, and `budget` asks for no more."""
        summary = self.summary
        return summary is not None and (budget or 0) <= summary["steps"]

    def policy(self) -> Policy:
        _ = self.settings
        return Policy.from_arrays(read_arrays(self.path / POLICY)[0])

    def save_policy(self, policy: Policy) -> None:
        write_arrays(self.path / POLICY, policy.to_arrays())

    def metrics(self) -> list[dict[str, Any]]:
        path = self.path / METRICS
        # A line without its newline was cut off by a crash.
        return [json.loads(line) for line in path.read_text("utf-8").split("\n")[:-1]] if path.is_file() else []

    def log(self, rows: list[dict[str, Any]]) -> None:
        with (self.path / METRICS).open("a", encoding="utf-8") as file:
            file.write(_lines(rows))

    def forget_metrics_after(self, steps: int) -> None:
        write_bytes(self.path / METRICS, _lines([row for row in self.metrics() if row["steps"] <= steps]).encode())

    def checkpoint(self) -> tuple[dict[str, Array], Any] | None:
        return read_arrays(self.path / CHECKPOINT) if (self.path / CHECKPOINT).is_file() else None

    def check_writable(self, settings: dict[str, Any]) -> None:
        """Refuse a folder that holds anything but a run with these settings."""
        if (self.path / SETTINGS).exists():
            wanted = json.loads(json.dumps({"format": FORMAT} | settings))
            if changes := list(_differences(self.settings, wanted)):
                listed = "".join(f"\n  {change}" for change in changes)
                raise RunError(f"{self.path} holds a run with other settings. Choose another --out, or undo:{listed}")
        elif self.path.exists() and (self.path.is_file() or any(not _is_ours(entry) for entry in self.path.iterdir())):
            raise RunError(f"{self.path} exists and is not a run folder. Choose another --out.")

    @contextmanager
    def writing(self, settings: dict[str, Any], first_policy: Policy) -> Iterator[None]:
        """Hold the folder against other processes. A new one gets its settings, and a policy so that it opens."""
        self.check_writable(settings)
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout as error:
            raise RunError(f"Another process is training in {self.path}.") from error
        try:
            self.check_writable(settings)
            for leftover in self.path.glob(".*.partial*"):
                leftover.unlink()
            if not (self.path / SETTINGS).exists():
                write_json(self.path / SETTINGS, {"format": FORMAT} | settings)
            if not (self.path / POLICY).exists():
                self.save_policy(first_policy)
            yield
        finally:
            lock.release()


def _is_ours(entry: Path) -> bool:
    return entry.name == LOCK or entry.match(".*.partial")


def _lines(rows: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def _differences(stored: dict[str, Any], wanted: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key in sorted(stored.keys() | wanted.keys()):
        old, new = stored.get(key), wanted.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, new, f"{prefix}{key}: ")
        elif old != new and prefix == "clips: ":
            yield f"the clip {key} {'is new' if old is None else 'is gone' if new is None else 'has changed'}"
        elif old != new:
            yield f"{prefix}{key} was {old}, and is now {new}"
