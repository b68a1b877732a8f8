"""A clip's reading in plain figures: what was used, what was skipped and why, and how fast the body went."""

from itertools import groupby
from typing import Any

import numpy as np

from ifo.config import Footage
from ifo.embed.demonstration import Demonstration
from ifo.embed.ingest import Encoder, ReadClip, ingest
from ifo.embed.reading import SKIP_REASONS, TRAVEL_SOURCES, Reading, Status, Travel
from ifo.errors import FootageError
from ifo.progress import note
from ifo.sim.pool import Pool
from ifo.video.find import Clip

LEAST_SECONDS = 1.0  # of usable footage


def findings(name: str, reading: Reading, speed: float) -> dict[str, Any]:
    """Skipped spans are in the clip's own seconds, as `--trim` takes them; `speed` is the `--speed`."""
    seconds, stretches = reading.seconds, reading.stretches()
    interval = float(np.median(np.diff(seconds))) if len(seconds) > 1 else 0.0
    used = reading.status == Status.USED
    travelling = [rows for rows in stretches if reading.travel[rows[0]] != Travel.UNKNOWN]
    metres = sum(reading.embeddings[rows[-1], 0] - reading.embeddings[rows[0], 0] for rows in travelling)
    skipped = []
    for status, group in groupby(range(len(seconds)), key=lambda row: reading.status[row]):
        if status != Status.USED:
            rows = list(group)
            start, end = float(seconds[rows[0]] / speed), float((seconds[rows[-1]] + interval) / speed)
            skipped.append({"start": start, "end": end, "reason": SKIP_REASONS[status]})
    return {
        "name": name,
        "seconds": float(np.ptp(seconds) + interval),
        "used_seconds": float(sum(np.ptp(seconds[rows]) + interval for rows in stretches)),
        "stretches": len(stretches),
        "confidence": float(reading.confidence[used].mean()) if used.any() else None,
        "speed": float(metres / sum(np.ptp(seconds[rows]) for rows in travelling)) if travelling else None,
        "travel_from": TRAVEL_SOURCES[Travel(int(np.bincount(reading.travel[used], minlength=1).argmax()))],
        "skipped": skipped,
    }


def main_reason(clip: dict[str, Any]) -> str:
    """Why most of what was skipped was skipped."""
    lost = dict.fromkeys(SKIP_REASONS.values(), 0.0)
    for span in clip["skipped"]:
        lost[span["reason"]] += span["end"] - span["start"]
    return max(lost, key=lambda reason: lost[reason]) if clip["skipped"] else "too short"


def read_demonstration(
    clips: list[Clip], encoder: Encoder, footage: Footage, pool: Pool
) -> tuple[list[ReadClip], list[dict[str, Any]], Demonstration]:
    """The clips' readings, their findings, and what there is to imitate.

    Refuses footage that does not show the robot, and says what is left out of footage that does.
    """
    read = ingest(clips, encoder, footage)
    seen = [findings(item.clip.name, item.reading, footage.speed) for item in read]
    shown = encoder.demonstration([item.reading for item in read], pool)
    if shown.seconds < LEAST_SECONDS:
        reasons = "; ".join(f"{clip['name']}: {main_reason(clip)}" for clip in seen[:5])
        raise FootageError(
            f"Cannot see the robot of {pool.task.name} for {LEAST_SECONDS:g} s in these clips ({reasons})."
            " `ifo inspect` shows what was seen."
        )
    for clip in seen:
        if clip["used_seconds"] < 0.8 * clip["seconds"]:
            note(f"{clip['name']}: using {clip['used_seconds']:.1f} of {clip['seconds']:.1f} s ({main_reason(clip)}).")
    return read, seen, shown
