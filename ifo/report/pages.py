"""The HTML pages. Each is one file that works offline, beside its videos."""

import base64
import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.embed.pose.space import PoseSpace
from ifo.embed.reading import Reading, Status
from ifo.run import REPORT, VIDEO, Run
from ifo.sim.skeleton import ROOT, YAW, Skeleton, X
from ifo.storage import write_bytes

INSPECT_PAGE = "index.html"
TRACE_SECONDS = 4.0
MOST_CHARTS = 24  # clips; a chart takes longer to draw than a short clip takes to read
SHOWN, DONE = "#d6337f", "#1f6fb5"

Line = tuple[Any, Any, str, str]  # x, y, colour, label


def write_inspect_page(
    folder: Path, env: str, clips: list[dict[str, Any]], readings: list[Reading], skeleton: Skeleton
) -> None:
    charts = [_clip_chart(reading, skeleton) for reading in readings[:MOST_CHARTS]]
    _write(folder / INSPECT_PAGE, "inspect.html", env=env, clips=clips, charts=charts)


def write_run_page(
    run: Run, summary: dict[str, Any], shown: Demonstration | None, poses: Array, step_seconds: float
) -> None:
    metrics = run.metrics()

    def curve(key: str, colour: str = DONE, label: str = "") -> Line:
        rows = [row for row in metrics if key in row]
        return [row["steps"] / 1000 for row in rows], [row[key] for row in rows], colour, label

    curves = {
        "Distance from the demonstration": [
            curve("distance", label="agent"),
            curve("idle_distance", "grey", "idle"),
        ],
        "Imitation reward": [curve("reward")],
        "Terminations a rollout": [curve("terminations")],
    }
    traces = _traces(shown, poses, step_seconds) if shown else None
    curve_chart = _chart(curves, "thousand steps")
    _write(
        run.path / REPORT,
        "run.html",
        summary=summary,
        settings=run.settings,
        video=VIDEO,
        curves=curve_chart,
        traces=traces,
    )


def _traces(shown: Demonstration, poses: Array, step_seconds: float) -> str:
    """The start of the longest stretch, over the part of the agent's episode that it resembles most."""
    assert isinstance(shown.space, PoseSpace)
    skeleton, placed = shown.space.skeleton, shown.space.placed
    wanted = max(shown.stretches, key=len)[: min(round(TRACE_SECONDS / step_seconds), len(poses))]
    windows = np.lib.stride_tricks.sliding_window_view(skeleton.unwrap(poses), len(wanted), axis=0).swapaxes(1, 2)
    done = windows[np.abs(skeleton.difference(windows, wanted))[..., placed].sum((1, 2)).argmin()]
    done = done - skeleton.circular * 2 * np.pi * np.round((done - wanted).mean(0) / (2 * np.pi))
    seconds = np.arange(len(wanted)) * step_seconds
    panels = {}
    for index in np.flatnonzero(placed):
        unit, factor = ("°", 180 / np.pi) if skeleton.hinged[index] else ("m", 1)
        panels[f"{skeleton.names[index]} ({unit})"] = [
            (seconds, factor * wanted[:, index], SHOWN, "demonstration"),
            (seconds, factor * done[:, index], DONE, "agent"),
        ]
    return _chart(panels, "seconds")


def _clip_chart(reading: Reading, skeleton: Skeleton) -> str:
    seconds = reading.seconds
    poses = np.where((reading.status == Status.USED)[:, None], reading.embeddings, np.nan)
    speeds = np.where(reading.begins[1:] | (reading.travel[1:] == 0), np.nan, np.diff(poses[:, X]) / np.diff(seconds))
    angles = [index for index in range(YAW, len(skeleton.names)) if skeleton.hinged[index] and skeleton.movable[index]]
    panels: dict[str, list[Line]] = {
        "Confidence": [(seconds, reading.confidence, DONE, "")],
        "Speed along x (m/s)": [(seconds[1:], speeds, DONE, "")],
        "Angles (°)": [(seconds, np.degrees(poses[:, index]), f"C{(index - ROOT) % 10}", "") for index in angles],
    }
    return _chart(panels, "seconds")


def _chart(panels: dict[str, list[Line]], x_label: str) -> str:
    """Panels in rows of three, as a data URL."""
    rows = math.ceil(len(panels) / 3)
    figure = Figure(figsize=(10, 2.3 * rows))
    figure.subplots_adjust(0.06, 0.2 / rows, 0.99, 1 - 0.12 / rows, wspace=0.22, hspace=0.55)
    for number, (title, lines) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, 3, number)
        for x, y, colour, label in lines:
            axes.plot(x, y, color=colour, label=label, linewidth=1.2, marker="." if len(x) < 3 else None)
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set_xlabel(x_label, fontsize=8)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
        if number == 1 and lines[0][3]:
            axes.legend(fontsize=8)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def _write(path: Path, template: str, **values: Any) -> None:
    templates = Environment(loader=PackageLoader("ifo.report"), autoescape=True, undefined=StrictUndefined)
    write_bytes(path, templates.get_template(template).render(values).encode(errors="replace"))
