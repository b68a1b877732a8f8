"""Frames from decord, each held against the default decoder's.

decord drops, repeats and patches up frames without a word, so only a comparison can vouch for its output.
"""

import importlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np

from ifo.errors import VideoError
from ifo.video.container import describe, open_video

FORMATS = ("mov", "matroska", "avi")
CODECS = {"h264", "hevc", "mpeg4", "mjpeg", "vp8", "vp9"}
# The two libraries round and scale differently, pixel by pixel; a wrong frame differs over whole blocks.
BLOCK_PIXELS = 8
MAX_BLOCK_DIFFERENCE = 12


def decord_pictures(
    path: Path, packets: int, references: Iterable[tuple[int, float, np.ndarray]]
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield decord's picture for each of the default decoder's (frame index, seconds, picture [H, W, 3])."""
    with open_video(path) as (container, stream):
        if not container.format.name.startswith(FORMATS) or stream.cctx.name not in CODECS:
            raise _refusal(path, "does not read this format correctly")
    decord = _import_decord()
    try:
        reader = decord.VideoReader(str(path.absolute()), num_threads=1)
        if len(reader) != packets:
            raise _refusal(path, "miscounts its frames")
        position = 0
        for index, seconds, reference in references:
            # Seeks return wrong frames, so the dropped ones are read too.
            while position <= index:
                frame = reader.next()
                position += 1
            height, width = reference.shape[:2]
            shrinks = frame.shape[0] >= height and frame.shape[1] >= width
            scaling = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
            picture = cv2.resize(frame.asnumpy(), (width, height), interpolation=scaling)
            if not _alike(picture, reference):
                raise _refusal(path, f"gets frame {index} wrong")
            yield seconds, picture
    except (decord.DECORDError, RuntimeError, AssertionError, StopIteration, UnicodeError) as error:
        raise _refusal(path, "cannot read it") from error


def _import_decord() -> ModuleType:
    try:
        # decord's bundled libraries crash torch if they load first.
        importlib.import_module("torch")
        return importlib.import_module("decord")
    except ImportError as error:
        raise VideoError(
            "decord is not installed: add the `decord` extra (pip install '.[decord]'), or use the default decoder"
        ) from error


def _alike(picture: np.ndarray, reference: np.ndarray) -> bool:
    difference = picture.astype(np.float32) - reference
    blocks = [max(1, side // BLOCK_PIXELS) for side in difference.shape[1::-1]]
    return bool(np.abs(cv2.resize(difference, blocks, interpolation=cv2.INTER_AREA)).max() <= MAX_BLOCK_DIFFERENCE)


def _refusal(path: Path, cause: str) -> VideoError:
    return VideoError(describe(path, f"decord {cause}; use the default decoder (--decoder pyav)"))
