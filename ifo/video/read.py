"""Stream a clip's frames, as a player would show them."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from av.video.reformatter import VideoReformatter

from ifo.errors import VideoError, suggestion
from ifo.video.check import check_clip, check_size
from ifo.video.container import open_video
from ifo.video.decode import timed_frames
from ifo.video.picture import fitted, orientation_of, square_size, to_picture
from ifo.video.with_decord import decord_pictures

Decoder = Literal["pyav", "decord"]


def read_frames(
    path: str | Path,
    *,
    decoder: Decoder = "pyav",
    max_side: int | None = None,
    max_fps: float | None = None,
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield (seconds since the first frame, upright RGB uint8 array [H, W, 3]), all of one size.

    `max_side` shrinks frames whose longer side exceeds it. `max_fps` drops frames, evenly, from faster clips.
    Raises VideoError: at once if the file's structure shows the problem, else on reaching the damaged frame.
    """
    if decoder not in get_args(Decoder):
        raise VideoError(f"There is no decoder {decoder!r}.{suggestion(decoder, get_args(Decoder))}")
    for name, value in (("max_side", max_side), ("max_fps", max_fps)):
        if value is not None and not value > 0:
            raise ValueError(f"{name} must be positive, not {value}")
    path = Path(path)
    survey = check_clip(path)
    pictures = _pictures(path, survey.frame_seconds, max_side, _min_gap(survey.frame_seconds, max_fps))
    if decoder == "decord":
        return decord_pictures(path, survey.packets, pictures)
    return ((seconds, picture) for _, seconds, picture in pictures)


def _min_gap(frame_seconds: float, max_fps: float | None) -> float:
    """The least time between kept frames, with room for rounded and jittery timestamps."""
    if max_fps is None:
        return 0.0
    # A clip that is slow enough as a whole loses only its bursts at double the rate.
    return (0.55 if frame_seconds * max_fps > 0.9 else 0.9) / max_fps


def _pictures(
    path: Path, frame_seconds: float, max_side: int | None, min_gap: float
) -> Iterator[tuple[int, float, np.ndarray]]:
    """Yield (index among all frames, seconds, picture) for the frames that are kept."""
    reformatters = VideoReformatter(), VideoReformatter()
    kept_seconds = -math.inf
    with open_video(path) as (container, stream):
        # The container's ratio overrides the codec's, but only the codec's can change along the stream.
        first_ratio = stream.cctx.sample_aspect_ratio
        for index, (seconds, frame) in enumerate(timed_frames(path, container, stream, frame_seconds)):
            if index == 0:
                stored = frame.width, frame.height
                size = square_size(frame, float(stream.sample_aspect_ratio or 1))
                check_size(path, *size)
                canvas = fitted(size, (max_side, max_side)) if max_side and max(size) > max_side else size
                size, orientation = canvas, orientation_of(frame)
            elif (frame.width, frame.height) != stored:
                stored = frame.width, frame.height
                check_size(path, *stored)
                ratio = stream.cctx.sample_aspect_ratio
                ratio = stream.sample_aspect_ratio if ratio == first_ratio else ratio
                size = fitted(square_size(frame, float(ratio or 1)), canvas)
            if seconds - kept_seconds >= min_gap:
                kept_seconds = seconds
                yield index, seconds, to_picture(frame, reformatters, size, canvas, orientation)
