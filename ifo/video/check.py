"""Judge a clip by its structure and packets, without decoding it."""

from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from ifo.errors import VideoError
from ifo.video.container import describe, open_video
from ifo.video.structure import CUT_SHORT, structure_problem

MAX_PIXELS = 8192 * 8192
MAX_SIDE = 16384
MAX_HOURS = 6
MAX_FRAMES = 1_500_000
# FFmpeg's own rate for streams that state none.
DEFAULT_FPS = 25


@dataclass(frozen=True)
class Survey:
    """What the packets of a healthy clip show."""

    packets: int
    frame_seconds: float
    """The median time from one frame to the next."""


def check_clip(path: Path) -> Survey:
    """Raise VideoError if the clip is not a video, is past a limit, or is visibly cut short or damaged."""
    with open_video(path) as (container, stream):
        check_size(path, stream.cctx.width, stream.cctx.height)
        # A transport stream's clock may jump, which makes its declared duration meaningless.
        if stream.duration and stream.time_base and container.format.name != "mpegts":
            _check_length(path, float(stream.duration * stream.time_base), 0)
        with path.open("rb") as file:
            if problem := structure_problem(file):
                raise VideoError(describe(path, problem))
        return _survey(path, container, stream)


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        limit = f"{MAX_PIXELS / 1e6:.0f} megapixels and {MAX_SIDE} a side"
        raise VideoError(describe(path, f"too large ({width}x{height}; the limit is {limit}); scale it down"))


def _check_length(path: Path, seconds: float, frames: int) -> None:
    if seconds > MAX_HOURS * 3600 or frames > MAX_FRAMES:
        limit = f"{MAX_HOURS} hours and {MAX_FRAMES:,} frames"
        raise VideoError(describe(path, f"too long (the limit is {limit}); trim it"))


def _survey(path: Path, container: InputContainer, stream: av.VideoStream) -> Survey:
    is_transport = container.format.name == "mpegts"
    # Only these formats index every frame; `stream.frames` also counts frames that were trimmed or dropped.
    indexed = len(stream.index_entries) if container.format.name.startswith(("mov", "avi")) else 0
    count, end, times, breaks = 0, 0, [], []
    for packet in container.demux(stream):
        if not packet.size and packet.dts is None:
            continue
        count += 1
        end = (packet.pos or 0) + packet.size
        _check_length(path, 0, count)
        stamp = packet.dts if is_transport or packet.pts is None else packet.pts
        if stamp is not None:
            times.append(float(stamp * packet.time_base))
        if packet.is_corrupt:
            if not is_transport:
                raise VideoError(describe(path, "cut short or damaged (a frame is incomplete)"))
            breaks.append(len(times))
    if count == 0:
        raise VideoError(describe(path, CUT_SHORT if indexed else "its video track has no frames"))
    # Y4M holds whole frames and nothing else, so bytes left over are part of one.
    if container.format.name == "yuv4mpegpipe" and end < path.stat().st_size:
        raise VideoError(describe(path, CUT_SHORT))
    if count < indexed:
        raise VideoError(describe(path, f"cut short or damaged (only {count} of {indexed} frames are there)"))

    steps = np.diff(times if is_transport else np.unique(times))
    forward = steps[steps > 0]
    frame_seconds = float(np.median(forward) if len(forward) else 1 / (stream.guessed_rate or DEFAULT_FPS))
    # Transport streams joined end to end break their packet counters too, but lose no time at the joint.
    # The parser moves the flag by a packet or two, so the steps on both sides of it count.
    for index in breaks:
        if (steps[max(0, index - 3) : index + 3] > 1.75 * frame_seconds).any():
            raise VideoError(describe(path, "damaged (frames are missing)"))
    _check_length(path, float(forward.sum()), count)
    return Survey(count, frame_seconds)
