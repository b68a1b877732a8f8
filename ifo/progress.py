"""Progress on standard error: a bar on a terminal, and a plain line now and then in a log."""

import sys
from typing import Any

from tqdm import tqdm

LOG_SECONDS = 15


class _Lines(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        print(self, file=sys.stderr, flush=True)
        return False  # or tqdm would follow it with a carriage return

    def clear(self, nolock: bool = False) -> None:
        pass


def progress(description: str, total: float | None, unit: str, **options: Any) -> tqdm:
    if sys.stderr.isatty():
        return tqdm(desc=description, total=total, unit=unit, **options)
    layout = "{desc}: {n_fmt}/{total_fmt} {unit} [{elapsed}{postfix}]"
    options |= {
        "bar_format": layout,
        "mininterval": LOG_SECONDS,
        "maxinterval": 10 * LOG_SECONDS,
        "leave": False,
    }
    return _Lines(desc=description, total=total, unit=unit, **options)


def note(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
