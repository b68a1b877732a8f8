"""A stored frame to the picture that a player shows: RGB, upright, with square pixels."""

from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

# Without the second flag, swscale halves the colour resolution of the frames it shrinks.
SCALING = Interpolation.AREA | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class Orientation:
    """A transpose, then flips, then whatever tilt is left of the display matrix."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False
    clockwise_degrees: float = 0.0


def orientation_of(frame: av.VideoFrame) -> Orientation:
    """Read the display matrix itself, because `frame.rotation` cannot tell a mirror from a turn."""
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return Orientation()
    # A stored (x, y) is shown at (a x + c y, b x + d y).
    (a, b), (c, d) = np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2].tolist()
    transpose = abs(b) > abs(a)
    across, down, lean = (c, b, d) if transpose else (a, d, b)
    tilt = float(np.degrees(np.arctan(lean / across))) if across else 0.0
    return Orientation(transpose, across < 0, down < 0, tilt)


def square_size(frame: av.VideoFrame, pixel_aspect: float) -> tuple[int, int]:
    """(width, height) with square pixels, before turning. Like players, this keeps the height."""
    return max(1, round(frame.width * pixel_aspect)), frame.height


def fitted(size: tuple[int, int], box: tuple[int, int]) -> tuple[int, int]:
    """The largest size of the same shape within the box."""
    scale = min(box[0] / size[0], box[1] / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def to_picture(
    frame: av.VideoFrame,
    reformatters: tuple[VideoReformatter, VideoReformatter],
    size: tuple[int, int],
    canvas: tuple[int, int],
    orientation: Orientation,
) -> np.ndarray:
    """Scale to `size`, centre on a black `canvas` (both width, height), and turn upright: uint8 [H, W, 3]."""
    shrinker, converter = reformatters  # each keeps its filters from one frame to the next
    if frame.format.name == "yuv420p" and frame.width >= 2 * size[0]:  # under half the time of doing both at once
        frame = shrinker.reformat(frame, *size, interpolation=Interpolation.AREA, threads=1)
    converted = converter.reformat(frame, *size, "rgb24", interpolation=SCALING, threads=1)
    picture: np.ndarray = converted.to_ndarray()
    if size != canvas:
        # Stretching a stream that changes shape would change the angles of the body in it.
        spare_x, spare_y = canvas[0] - size[0], canvas[1] - size[1]
        left, top = spare_x // 2, spare_y // 2
        picture = np.pad(picture, ((top, spare_y - top), (left, spare_x - left), (0, 0)))
    if orientation.transpose:
        picture = cv2.transpose(picture)
    if orientation.flip_x:
        picture = cv2.flip(picture, 1)
    if orientation.flip_y:
        picture = cv2.flip(picture, 0)
    if orientation.clockwise_degrees:
        height, width = picture.shape[:2]
        turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -orientation.clockwise_degrees, 1)
        picture = cv2.warpAffine(picture, turn, (width, height))
    return np.ascontiguousarray(picture)
