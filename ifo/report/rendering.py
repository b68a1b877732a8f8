"""Charts and templates, in the look that every page shares."""

import base64
import io
import math
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ifo.storage import write_bytes

Line = tuple[Any, Any, str, str]  # x, y, colour, label


def chart(panels: dict[str, list[Line]], x_label: str) -> str:
    """Panels in rows of three, as a data URL."""
    return data_url(chart_image(panels, x_label, columns=3))


def data_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def chart_image(panels: dict[str, list[Line]], x_label: str, columns: int) -> bytes:
    from matplotlib.figure import Figure  # here, so that training starts half a second sooner

    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(10, 6.9 / columns * rows))
    figure.subplots_adjust(0.06, 0.2 / rows, 0.99, 1 - 0.12 / rows, wspace=0.22, hspace=0.55)
    for number, (title, lines) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, number)
        for x, y, colour, label in lines:
            axes.plot(x, y, color=colour, label=label, linewidth=1.2, marker="." if len(x) < 3 else None)
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set_xlabel(x_label, fontsize=8)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
        if number == 1 and any(label for *_, label in lines):
            axes.legend(fontsize=8)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()


def write_page(path: Path, template: str, **values: Any) -> None:
    templates = Environment(loader=PackageLoader("ifo.report"), autoescape=True, undefined=StrictUndefined)
    write_bytes(path, templates.get_template(template).render(values).encode(errors="replace"))
