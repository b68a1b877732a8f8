"""A run folder: its settings, metrics, checkpoint and policy. docs/run-format.md describes the files."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ifo.arrays import Array
from ifo.board import events
from ifo.errors import RunError
from ifo.folders import check_folder, locked
from ifo.policy import Policy
from ifo.storage import read_arrays, read_json, write_arrays, write_bytes, write_json

FORMAT = 7
SETTINGS, METRICS, CHECKPOINT = "run.json", "metrics.jsonl", "checkpoint.safetensors"
POLICY, DEMONSTRATION, ENCODER = "policy.safetensors", "demonstration.safetensors", "encoder.safetensors"
SUMMARY, VIDEO, REPORT, MODES = "summary.json", "side_by_side.mp4", "report.html", "modes.json"
HISTORY, EVENTS = "history", "events.out.tfevents.ifo"
# The settings that each format added, at the values that earlier runs trained with.
ADDED: dict[int, dict[str, dict[str, Any]]] = {
    2: {
        "imitation": {"guidance": 0.0, "guided_rollouts": 0, "pace": 1},
        "variant": {
            "objective": "gan",
            "replay": 0,
            "information": 0.1,
            "state_reward_weight": 1.0,
            "bco_alpha": 0.25,
            "synchronised": False,
        },
    },
    3: {"imitation": {"travel_weight": 1.0, "foresight": 1.0, "most_foresight": 1.0}},
    4: {"imitation": {"first_try": 0.0}},
    5: {"imitation": {"caution": 0.0}},
    6: {},
    7: {"imitation": {"urging": 0.0}},
}


@dataclass(frozen=True)
class Run:
    path: Path

    @property
    def settings(self) -> dict[str, Any]:
        if not (self.path / SETTINGS).is_file():
            raise RunError(f"{self.path} is not a run folder: it has no {SETTINGS}.")
        settings = read_json(self.path / SETTINGS)
        if not isinstance(settings, dict) or settings.get("format") not in range(1, FORMAT + 1):
            raise RunError(f"{self.path} is not in a run format from 1 to {FORMAT}. If a newer ifo wrote it, upgrade.")
        return _migrated(settings)

    @property
    def exists(self) -> bool:
        return (self.path / SETTINGS).exists()

    @property
    def summary(self) -> dict[str, Any] | None:
        """None until training has finished."""
        return read_json(self.path / SUMMARY) if (self.path / SUMMARY).is_file() else None

    def is_finished(self, budget: int | None) -> bool:
        """Whether training has ended, and `budget` asks for no more."""
        summary = self.summary
        return summary is not None and not 0 < summary["steps"] < (budget or 0)

    def policy(self) -> Policy:
        _ = self.settings
        return Policy.from_arrays(read_arrays(self.path / POLICY)[0])

    def save_policy(self, policy: Policy) -> None:
        write_arrays(self.path / POLICY, policy.to_arrays())

    def metrics(self) -> list[dict[str, Any]]:
        path = self.path / METRICS
        # A line without its newline was cut off by a crash.
        return [json.loads(line) for line in path.read_text("utf-8").split("\n")[:-1]] if path.is_file() else []

    def log(self, rows: list[dict[str, Any]], policy: Policy) -> None:
        """A round's numbers, and the policy that it ended with."""
        write_arrays(self.path / HISTORY / f"{rows[-1]['steps']}.safetensors", policy.to_arrays())
        for name, content in ((METRICS, _lines(rows)), (EVENTS, events(rows))):
            with (self.path / name).open("ab") as file:
                file.write(content)

    def history(self) -> list[tuple[dict[str, Any], Policy]]:
        """The last line of each round's numbers, and its policy."""
        paths = [(row, self.path / HISTORY / f"{row['steps']}.safetensors") for row in self.metrics() if "cost" in row]
        return [(row, Policy.from_arrays(read_arrays(path)[0])) for row, path in paths if path.exists()]

    def forget_after(self, steps: int) -> None:
        """Drop what was logged after the checkpoint, since it is about to be done again."""
        rows = [row for row in self.metrics() if row["steps"] <= steps]
        write_bytes(self.path / METRICS, _lines(rows))
        write_bytes(self.path / EVENTS, events(rows, header=True))

    def checkpoint(self) -> tuple[dict[str, Array], Any] | None:
        """Its best cost is NaN where the kept policy must be judged again."""
        if not (self.path / CHECKPOINT).is_file():
            return None
        arrays, standing = read_arrays(self.path / CHECKPOINT)
        if standing.get("restart_steps") and "reward/weights/rollouts" in arrays:
            # Before format 6 a second try's discriminator compared angles. One of outlines takes over its count.
            arrays["outline/weights/rollouts"], standing["best_cost"] = arrays["reward/weights/rollouts"], math.nan
        # Format 4 added "travelled", and reckons costs otherwise than the earlier ones.
        return arrays, standing if "travelled" in standing else standing | {"best_cost": math.nan}

    def check_writable(self, settings: dict[str, Any]) -> None:
        check_folder(self.path, "run", self.settings if self.exists else None, {"format": FORMAT} | settings)

    @contextmanager
    def writing(self, settings: dict[str, Any], first_policy: Policy) -> Iterator[None]:
        """Hold the folder against other processes. A new one gets its settings, and a policy so that it opens."""
        self.check_writable(settings)
        with locked(self.path):
            self.check_writable(settings)
            for leftover in self.path.rglob(".*.partial"):
                leftover.unlink()
            if not self.exists:
                write_json(self.path / SETTINGS, {"format": FORMAT} | settings)
            if not (self.path / POLICY).exists():
                self.save_policy(first_policy)
            yield


def _migrated(settings: dict[str, Any]) -> dict[str, Any]:
    if "imitation" in settings:  # an expert's run has gained no setting
        for later in range(settings["format"] + 1, FORMAT + 1):
            settings = settings | {group: settings.get(group, {}) | added for group, added in ADDED[later].items()}
    return settings | {"format": FORMAT}


def _lines(rows: list[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()
