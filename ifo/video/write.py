"""Frames to an MP4 that browsers play, or to an animated GIF."""

import itertools
import math
import uuid
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from ifo.errors import VideoError

# Browsers slow any shorter delay to a tenth of a second.
GIF_MAX_FPS = 50
# Without `cpu-independent`, the same frames can give another file each time.
H264_OPTIONS = {"crf": "20", "preset": "veryfast", "x264-params": "cpu-independent=1"}


def write_video(path: str | Path, frames: Iterable[np.ndarray], fps: float) -> None:
    """Stream RGB uint8 frames [H, W, 3] into an H.264 MP4, or a looping GIF if the suffix is .gif.

    The file appears whole or not at all. An MP4 of odd size gains a copy of its last row or column.
    """
    if not 0 < fps < math.inf:
        raise ValueError(f"fps must be positive, not {fps}")
    path = Path(path)
    frames = iter(frames)
    first = next(frames, None)
    if first is None:
        raise VideoError(f"{path}: there are no frames to write")
    pictures = _checked(itertools.chain([first], frames), first.shape[:2])
    write = _write_gif if path.suffix.lower() == ".gif" else _write_mp4
    temporary = path.absolute().with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write(temporary, pictures, Fraction(fps).limit_denominator(1001))
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except (av.FFmpegError, OSError) as error:
        raise VideoError(f"{path}: cannot be written ({error.strerror or error})") from error


def _checked(frames: Iterable[np.ndarray], size: tuple[int, ...]) -> Iterator[np.ndarray]:
    for frame in frames:
        if frame.dtype != np.uint8 or frame.shape != (*size, 3):
            raise ValueError(f"expected uint8 frames of shape {(*size, 3)}, not {frame.dtype} {frame.shape}")
        yield frame


def _write_mp4(path: Path, pictures: Iterable[np.ndarray], rate: Fraction) -> None:
    reformatter = VideoReformatter()
    with av.open(str(path), "w", format="mp4", container_options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", rate, options=H264_OPTIONS)
        stream.cctx.pix_fmt = "yuv420p"
        # Players guess the colours of an untagged file from its size.
        stream.cctx.colorspace = Colorspace.ITU709
        stream.cctx.color_primaries = ColorPrimaries.BT709
        stream.cctx.color_trc = ColorTrc.BT709
        stream.cctx.color_range = ColorRange.MPEG
        for index, picture in enumerate(pictures):
            height, width = picture.shape[:2]
            even = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
            if index == 0:
                stream.cctx.height, stream.cctx.width = even.shape[:2]
            frame = reformatter.reformat(
                av.VideoFrame.from_ndarray(np.ascontiguousarray(even), format="rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _write_gif(path: Path, pictures: Iterable[np.ndarray], rate: Fraction) -> None:
    stride = math.ceil(rate / GIF_MAX_FPS)
    rate /= stride
    with av.open(str(path), "w", format="gif") as container:
        stream = container.add_stream("gif", rate)
        stream.cctx.pix_fmt = "pal8"
        for index, picture in enumerate(itertools.islice(pictures, 0, None, stride)):
            if index == 0:
                stream.cctx.height, stream.cctx.width = picture.shape[:2]
                graph = _palette_graph(stream.cctx.width, stream.cctx.height, 1 / rate)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts = index
            graph.vpush(frame)
            container.mux(stream.encode(graph.vpull()))
        container.mux(stream.encode())


def _palette_graph(width: int, height: int, time_base: Fraction) -> av.filter.Graph:
    """Give each frame its own palette: one for the whole clip would hold every frame in memory."""
    graph = av.filter.Graph()
    source = graph.add_buffer(width=width, height=height, format=av.VideoFormat("rgb24"), time_base=time_base)
    split = graph.add("split")
    choose = graph.add("palettegen", "stats_mode=single")
    apply = graph.add("paletteuse", "new=1:dither=none")
    source.link_to(split)
    split.link_to(apply, 0, 0)
    split.link_to(choose, 1, 0)
    choose.link_to(apply, 0, 1)
    apply.link_to(graph.add("buffersink"))
    graph.configure()
    return graph
