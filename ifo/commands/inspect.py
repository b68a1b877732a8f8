"""`ifo inspect`"""

from os import PathLike
from pathlib import Path
from typing import Any

from ifo.devices import encoder_device
from ifo.embed.findings import findings
from ifo.embed.ingest import ingest
from ifo.embed.pose.encoder import PoseEncoder
from ifo.errors import IfoError
from ifo.options import Inspect
from ifo.progress import progress
from ifo.report.pages import INSPECT_PAGE, write_inspect_page
from ifo.report.videos import write_overlay
from ifo.results import Result
from ifo.sim.task import open_task
from ifo.storage import write_json
from ifo.video.find import find_clips

FINDINGS = "inspect.json"


def inspect(videos: str | PathLike[str], env: str, out: str | PathLike[str] | None = None, **keywords: Any) -> Result:
    """Write a page and overlay videos of what the pose encoder sees. Returns the findings for each clip."""
    options = Inspect(videos=Path(videos), env=env, **keywords)
    clips, task = find_clips(options.videos), open_task(options.env)
    folder = Path(out or f"runs/{options.videos.resolve().stem}-inspect")
    if folder.exists() and any(folder.iterdir()) and not (folder / FINDINGS).exists():
        raise IfoError(f"{folder} holds other files. Choose another --out.")
    skeleton = task.robot()[1]
    read = ingest(clips, PoseEncoder(task, encoder_device(options.device)), options.footage)
    seen = [
        findings(item.clip.name, item.reading, options.speed) | {"overlay": f"overlay_{number}.mp4"}
        for number, item in enumerate(read, start=1)
    ]
    write_json(folder / FINDINGS, {"env": task.name, "clips": seen})
    with progress("Drawing overlays", len(read), "clips") as bar:
        for item, clip in zip(read, seen, strict=True):
            write_overlay(folder / clip["overlay"], item, options.footage, skeleton)
            bar.update()
    write_inspect_page(folder, task.name, seen, [item.reading for item in read], skeleton)
    return Result(env=task.name, clips=seen, out=str(folder), page=str(folder / INSPECT_PAGE))
