"""The HTML pages. Each is one file that works offline, beside its videos."""

from pathlib import Path
from typing import Any

import numpy as np

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.embed.pose.space import PoseSpace
from ifo.embed.reading import Reading, Status
from ifo.report.rendering import Line, chart, write_page
from ifo.run import REPORT, Run
from ifo.sim.skeleton import ROOT, YAW, Skeleton, X

INSPECT_PAGE = "index.html"
TRACE_SECONDS = 4.0
MOST_CHARTS = 24  # clips; a chart takes longer to draw than a short clip takes to read
SHOWN, DONE = "#d6337f", "#1f6fb5"


def write_inspect_page(
    folder: Path, env: str, clips: list[dict[str, Any]], readings: list[Reading], skeleton: Skeleton
) -> None:
    charts = [_clip_chart(reading, skeleton) for reading in readings[:MOST_CHARTS]]
    write_page(folder / INSPECT_PAGE, "inspect.html", env=env, clips=clips, charts=charts)


def write_run_page(
    run: Run, summary: dict[str, Any], shown: Demonstration, poses: list[Array], videos: list[str]
) -> None:
    """`poses` holds an episode of the agent's in each mode, and `videos` a file name for each."""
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
        "Cloning error": [curve("cloning_error")],
        "Terminations a rollout": [curve("terminations")],
    }
    posed = isinstance(shown.space, PoseSpace)
    traces = [_traces(*pair) for pair in zip(shown.by_mode, poses, strict=True) if posed]
    curve_chart = chart({title: lines for title, lines in curves.items() if lines[0][0]}, "thousand steps")
    write_page(
        run.path / REPORT,
        "run.html",
        summary=summary,
        settings=run.settings,
        videos=videos,
        curves=curve_chart,
        traces=traces,
    )


def _traces(shown: Demonstration, poses: Array) -> str:
    """The start of the longest stretch, over the part of the agent's episode that it resembles most."""
    assert isinstance(shown.space, PoseSpace)
    skeleton, placed, step_seconds = shown.space.skeleton, shown.space.placed, shown.view_seconds
    wanted = max(shown.tracks, key=len)[: min(round(TRACE_SECONDS / step_seconds), len(poses))]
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
    return chart(panels, "seconds")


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
    return chart(panels, "seconds")
