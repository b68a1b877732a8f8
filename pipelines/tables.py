"""Result files that grow by a row for each run, so that a pipeline resumes and two can share one."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

DOCS, SEEDS = Path("docs"), 3


def read_table(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []


def add_row(path: Path, row: dict[str, Any]) -> None:
    print(*(f"{key}={value}" for key, value in row.items()), flush=True)
    lines = [list(row.values())] if path.exists() and path.stat().st_size else [list(row), list(row.values())]
    with path.open("a", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(lines)


def measure_missing(
    path: Path, wanted: list[str], measure: Callable[[str, int], dict[str, Any]], seeds: int = SEEDS
) -> None:
    """Each of `wanted` is CASE, or CASE:SEED for one seed."""
    for case, _, only in (name.partition(":") for name in wanted):
        for seed in [int(only)] if only else range(seeds):
            if not any((row["case"], row["seed"]) == (case, str(seed)) for row in read_table(path)):
                add_row(path, {"case": case, "seed": seed} | measure(case, seed))
