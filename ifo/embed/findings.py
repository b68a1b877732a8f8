"""A clip's reading in plain figures: what was used, what was skipped and why, and how fast the body went."""

from itertools import groupby
from typing import Any

import numpy as np

from ifo.embed.reading import SKIP_REASONS, TRAVEL_SOURCES, Reading, Status, Travel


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
