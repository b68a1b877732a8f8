"""Every method on the sample robots: `python -m pipelines.benchmark [CASE[:SEEDS] ...]`. It resumes.

Each run is a row of docs/benchmark.csv, and docs/benchmark.md and docs/benchmark.png are drawn from that file alone.
"""

import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib.figure import Figure

import ifo
from ifo.jobs.job import CONTROL, MEASURED
from ifo.jobs.local import run_job
from ifo.storage import read_json
from pipelines import driving
from pipelines.demonstrations import demonstrator_return, floor, idle_return, score, stock_clips, unfamiliar_clips
from pipelines.samples import RECIPES, SAMPLES
from pipelines.tables import SEEDS, add_row, read_table

WORK, TABLE = Path("runs/benchmark"), Path("docs/benchmark.csv")
PAGE, FIGURE = TABLE.with_suffix(".md"), TABLE.with_suffix(".png")
FROM_VIDEO = "gaifo", "bco", "tcn"
METHODS = *FROM_VIDEO, "gail", "bc"
CLIP_COUNTS = 1, 2, 5, 10
INSIDE_SEEDS = range(200, 240, 5)  # drivers who all take the inside line
MARKER = "<!-- table -->"


@dataclass(frozen=True)
class Case:
    sample: str
    steps: int
    methods: tuple[str, ...] = METHODS
    clips: int | Literal["unfamiliar", "samples"] = 2  # a number is of clips from the stock camera


CASES = {
    "swingup": Case("swingup", 250_000),
    "hopper": Case("hopper", 300_000),
    "half_cheetah": Case("half_cheetah", 250_000),
    "walker2d": Case("walker2d", 350_000),
    "ant": Case("ant", 400_000),
    **{f"hopper_{count}_clips": Case("hopper", 300_000, FROM_VIDEO, count) for count in CLIP_COUNTS if count != 2},
    "pendulum": Case("pendulum", 100_000, FROM_VIDEO),
    "pendulum_samples": Case("pendulum", 100_000, FROM_VIDEO, "samples"),
    "bend": Case("bend", 24_000, FROM_VIDEO),
    "hopper_changed_camera": Case("hopper", 300_000, FROM_VIDEO, "unfamiliar"),
}


def clips(case: Case) -> Path:
    if isinstance(case.clips, int):
        return stock_clips(case.sample, case.clips)
    return SAMPLES / case.sample if case.clips == "samples" else unfamiliar_clips(case.sample)


def variation(name: str, case: Case, seeds: int, known: set[tuple[str, str]]) -> Iterator[dict[str, Any]]:
    """The runs of a case that changes only the clips. The control sees none, so it is not trained again."""
    for method, seed in product(case.methods, range(seeds)):
        if (method, str(seed)) not in known:
            out = WORK / name / f"{method}-{seed}"
            job = {"videos": clips(case), "out": out, "env": RECIPES[case.sample].env, "steps": case.steps}
            error = run_job(job | {"method": method, "seed": seed})
            yield {"method": method, "seed": seed, "error": error} | ({} if error else read_json(out / MEASURED))


def measure(name: str, case: Case, seeds: int) -> None:
    known = {(row["method"], row["seed"]) for row in read_table(TABLE) if row["case"] == name}
    if len(known) >= seeds * len(columns(name)):
        return
    options: dict[str, Any] = {"methods": case.methods, "seeds": seeds, "steps": case.steps}
    if case.sample in driving.COURSES:
        env, videos = driving.COURSES[case.sample], driving.clips(case.sample, INSIDE_SEEDS)
        demonstrator = float(np.mean([driving.demonstrate(case.sample, seed)[1] for seed in INSIDE_SEEDS]))
        result = ifo.compare(videos, env, WORK / name, encoder="pixels", **options)
        runs, lowest = result["runs"], max(idle_return(env), result["methods"][CONTROL]["return"]["iqm"])
    else:
        env, demonstrator = RECIPES[case.sample].env, demonstrator_return(case.sample)
        whole = name == case.sample
        runs = (
            ifo.compare(clips(case), env, WORK / name, **options)["runs"]
            if whole
            else variation(name, case, seeds, known)
        )
        lowest = floor(env)
    for run in runs:
        if run["error"]:
            print(name, run["method"], run["seed"], "failed:", run["error"])
        elif (run["method"], str(run["seed"])) not in known:
            figures = {key: round(run[key]) for key in ("steps", "seconds", "return")}
            figures["score"] = score(run["return"], lowest, demonstrator)
            figures["distance"] = round(run["distance"], 2) if "distance" in run else ""
            add_row(TABLE, {"case": name, "method": run["method"], "seed": run["seed"]} | figures)


def columns(name: str) -> tuple[str, ...]:
    case = CASES[name]
    return (*case.methods, CONTROL) if name == case.sample else case.methods


@functools.cache
def scores(case: str, method: str) -> list[float]:
    rows = sorted(read_table(TABLE), key=lambda row: row["seed"])
    return [float(row["score"]) for row in rows if (row["case"], row["method"]) == (case, method)]


def publish() -> None:
    every = *METHODS, CONTROL
    lines = [f"| Case | Steps | {' | '.join(every)} |", "|---" * (len(every) + 2) + "|"]
    for name, case in CASES.items():
        cells = [
            ", ".join(f"{score:.2f}" for score in scores(name, method)) or "not run" * (method in columns(name))
            for method in every
        ]
        lines.append(f"| {name} | {case.steps // 1000}k | {' | '.join(cells)} |")
    before, _, after = PAGE.read_text("utf-8").split(MARKER)
    PAGE.write_text(MARKER.join([before, "\n" + "\n".join(lines) + "\n", after]), "utf-8")


def draw() -> None:
    """A dot for each seed."""
    panels = {
        "By robot": {name: name for name in CASES if name in RECIPES},
        "Hopper, by number of clips": {
            str(count): "hopper" if count == 2 else f"hopper_{count}_clips" for count in CLIP_COUNTS
        },
        "Hopper, by camera": {"same": "hopper", "changed": "hopper_changed_camera"},
    }
    figure = Figure((12, 3.6), layout="constrained")
    row = figure.subplots(1, len(panels), sharey=True, width_ratios=[len(cases) for cases in panels.values()])
    for axes, (title, cases) in zip(row, panels.items(), strict=True):
        methods = (*METHODS, CONTROL) if axes is row[0] else FROM_VIDEO
        for index, method in enumerate(methods):
            shift = 0.12 * (index - (len(methods) - 1) / 2)
            dots = [(place + shift, own) for place, case in enumerate(cases.values()) for own in scores(case, method)]
            axes.plot(*np.reshape(dots, (-1, 2)).T, "o", color=f"C{index}", markersize=4, alpha=0.8, label=method)
        axes.set(title=title, xticks=range(len(cases)), xticklabels=list(cases), xlim=(-0.5, len(cases) - 0.5))
        axes.grid(axis="y", alpha=0.3)
    row[0].set_ylabel("Score")
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(FIGURE)


if __name__ == "__main__":
    for chosen, _, count in (name.partition(":") for name in sys.argv[1:] or CASES):
        measure(chosen, CASES[chosen], int(count or SEEDS))
    publish()
    draw()
