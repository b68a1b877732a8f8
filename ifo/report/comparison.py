"""A comparison's tables, curves and page."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import trim_mean

from ifo.report.rendering import Line, chart_image, data_url, write_page
from ifo.storage import write_bytes

PAGE, VIDEO = "index.html", "agents.mp4"
RESAMPLES = 2000
# The heading and the decimal places of each figure.
COLUMNS = {
    "return": ("Return", 0),
    "distance": ("Distance", 2),
    "pose_degrees": ("Pose (deg)", 1),
    "rhythm_degrees": ("Rhythm (deg)", 1),
    "speed_gap": ("Speed gap (m/s)", 2),
    "seconds": ("Seconds", 0),
}
LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
}
LATEX |= {character: "\\" + character for character in "&%$#_{}"}


def interquartile_mean(values: list[float]) -> dict[str, float]:
    """With a 95% percentile bootstrap interval (Agarwal et al. 2021). Of fewer than four values it is the mean."""
    resampled = trim_mean(np.random.default_rng(0).choice(values, (RESAMPLES, len(values))), 0.25, axis=1)
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return {"iqm": float(trim_mean(values, 0.25)), "low": low, "high": high}


def write_comparison(folder: Path, title: str, budget: int, rows: list[dict[str, Any]]) -> tuple[dict[str, Any], str]:
    """Returns each method's summary, and the Markdown table."""
    summaries: dict[str, Any] = {}
    for method in dict.fromkeys(row["method"] for row in rows):
        own = [row for row in rows if row["method"] == method]
        done = [row for row in own if not row["error"]]
        figures = {
            key: interquartile_mean([row[key] for row in done]) for key in COLUMNS if done and done[0][key] is not None
        }
        summaries[method] = {
            "seeds": len(done),
            "failed": len(own) - len(done),
            "privileged": own[0]["privileged"],
        } | figures
    cells = _cells(summaries)
    caption = (
        f"{title}. A budget of {budget:,} environment steps a run. Interquartile means over seeds, with 95% bootstrap"
        " intervals. The figures after the return are distances from the demonstration, and use no reward."
        " The control sees no demonstration. Privileged methods see true states and actions."
    )
    failures = [f"{row['run']} failed: {row['error']}" for row in rows if row["error"]]
    markdown, curves = _markdown(cells, [caption, *failures]), _curves(rows)
    for name, text in (("results.csv", _csv(rows)), ("results.md", markdown), ("results.tex", _latex(cells, caption))):
        write_bytes(folder / name, text.encode(errors="replace"))
    write_bytes(folder / "curves.png", curves)
    values = {"title": title, "cells": cells, "caption": caption, "failures": failures, "rows": rows}
    write_page(folder / PAGE, "compare.html", **values, curves=data_url(curves), video=VIDEO)
    return summaries, markdown


def _cells(summaries: dict[str, Any]) -> list[list[str]]:
    keys = [key for key in COLUMNS if any(key in summary for summary in summaries.values())]
    cells = [["Method", "Seeds", *(COLUMNS[key][0] for key in keys)]]
    for method, summary in summaries.items():
        seeds = f"{summary['seeds']}" + f" ({summary['failed']} failed)" * bool(summary["failed"])
        cells.append([method + " (privileged)" * summary["privileged"], seeds])
        for key in keys:
            mean, *ends = [f"{value:.{COLUMNS[key][1]}f}" for value in summary.get(key, {}).values()] or ["none"]
            cells[-1].append(f"{mean} [{', '.join(ends)}]" if summary["seeds"] > 1 and key != "seconds" else mean)
    return cells


def _csv(rows: list[dict[str, Any]]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, str):  # a spreadsheet would run text that starts like a formula
            return "'" * value.startswith(tuple("=+-@\t\r")) + value
        return round(value, 4) if isinstance(value, float) else value

    text, keys = io.StringIO(), [key for key in rows[0] if key != "curve"]
    csv.writer(text).writerows([keys, *([cell(row[key]) for key in keys] for row in rows)])
    return text.getvalue()


def _escaped(text: str, escape: Callable[[str], str]) -> str:
    return "".join(map(escape, re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)))


def _markdown(cells: list[list[str]], paragraphs: list[str]) -> str:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [cells[0], ["-" * width for width in widths], *cells[1:]]
    table = "\n".join(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines)
    plain = [_escaped(text, lambda letter: "\\" * (letter in "\\`*_[]<>|&~$#") + letter) for text in paragraphs]
    return "\n\n".join([table, *plain]) + "\n"


def _latex(cells: list[list[str]], caption: str) -> str:
    def plain(text: str) -> str:
        return _escaped(text, lambda letter: LATEX.get(letter, letter))

    head, *body = [" & ".join(map(plain, line)) + r" \\" for line in cells]
    tabular = [
        rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
        r"\hline",
        head,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(
        [r"\begin{table*}", r"\centering\footnotesize", *tabular, rf"\caption{{{plain(caption)}}}", r"\end{table*}", ""]
    )


def _curves(rows: list[dict[str, Any]]) -> bytes:
    """A line for every run."""
    methods = list(dict.fromkeys(row["method"] for row in rows))
    panels: dict[str, list[Line]] = {}
    for axis in ("steps", "seconds"):
        named: set[str] = set()
        panels[f"Return by {axis}"] = lines = []
        for row in (row for row in rows if row["curve"]):
            x, y = ([point[key] for point in row["curve"]] for key in (axis, "return"))
            lines.append((x, y, f"C{methods.index(row['method'])}", "" if row["method"] in named else row["method"]))
            named.add(row["method"])
    return chart_image(panels, "", columns=2)
