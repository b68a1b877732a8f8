"""A clip's frames as the encoders get them: trimmed, cropped, mirrored, and in real time."""

from collections.abc import Iterator
from contextlib import closing

import cv2
import numpy as np

from ifo.arrays import Array
from ifo.config import Footage
from ifo.errors import VideoError
from ifo.video.find import Clip
from ifo.video.read import read_frames

MAX_SIDE = 640  # pixels: a body a fifth as high as a wide frame still fills a crop
MAX_FPS = 30


def prepared_frames(clip: Clip, footage: Footage) -> Iterator[tuple[float, Array]]:
    """Yield (real seconds since the clip's first frame, RGB frame)."""
    start, end = footage.trim or (0, np.inf)
    max_side = None if footage.crop else MAX_SIDE
    frames = read_frames(clip.path, decoder=footage.decoder, max_side=max_side, max_fps=MAX_FPS * footage.speed)
    with closing(frames):  # type: ignore[type-var]
        for seconds, frame in frames:
            if seconds > end:
                return
            if seconds >= start:
                frame = _cropped(clip, frame, *footage.crop) if footage.crop else frame
                yield seconds * footage.speed, cv2.flip(frame, 1) if footage.mirror else frame


def _cropped(clip: Clip, frame: Array, left: int, top: int, width: int, height: int) -> Array:
    if left + width > frame.shape[1] or top + height > frame.shape[0]:
        raise VideoError(f"{clip.name}: --crop reaches outside its {frame.shape[1]}×{frame.shape[0]} frames.")
    scale = min(1.0, MAX_SIDE / max(width, height))
    return cv2.resize(
        frame[top : top + height, left : left + width], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
    )
