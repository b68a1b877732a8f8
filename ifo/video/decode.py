"""A clip's frames as stored, each with the time at which a player shows it."""

from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer
from joblib import cpu_count

from ifo.errors import VideoError
from ifo.video.container import describe

# These decoders flag the frames they patch up. The rest hide damage unless told to stop at any error,
# which for these would also refuse the harmless quirks of many cameras.
FLAGS_DAMAGE = {"h264", "mpeg4"}
# Each thread holds frames of its own.
MAX_THREADS = 4
# Smaller frames decode far faster than an encoder reads them.
THREADED_PIXELS = 500_000
# Browsers show a GIF frame with a delay under two hundredths of a second for a tenth.
GIF_MIN_SECONDS = 0.015
GIF_DEFAULT_SECONDS = 0.1


def timed_frames(
    path: Path, container: InputContainer, stream: av.VideoStream, frame_seconds: float
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Yield (seconds since the first frame, frame), with times that strictly increase."""
    kind = container.format.name
    tick = stream.time_base or 0
    seconds, origin, shown_for = 0.0, None, None
    for frame in _intact_frames(path, container, stream):
        # AVI and ASF store no presentation times, and FFmpeg's guesses come out of order with B-frames.
        stamp = frame.dts if kind in ("avi", "asf") else frame.pts
        expected = 0.0 if shown_for is None else seconds + shown_for
        if stamp is None or kind == "gif":
            seconds = expected
        elif origin is not None and float(stamp * tick) - origin > seconds:
            seconds = float(stamp * tick) - origin
        else:
            # The first frame, or a clock that starts again where two recordings were joined.
            seconds, origin = expected, float(stamp * tick) - expected
        shown_for = frame_seconds
        if kind == "gif":
            delay = float(frame.duration * tick)
            shown_for = delay if delay >= GIF_MIN_SECONDS else GIF_DEFAULT_SECONDS
        yield seconds, frame


def _intact_frames(path: Path, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    codec = stream.cctx
    # Slice threads would turn off the H.264 decoder's damage flags.
    codec.thread_type = "FRAME"
    # Frame threads can miss damage in a frame that no other refers to. In a bare stream that alone shows a cut.
    threaded = stream.cctx.width * stream.cctx.height >= THREADED_PIXELS and container.format.name != "h264"
    codec.thread_count = min(MAX_THREADS, cpu_count()) if threaded else 1
    if codec.name not in FLAGS_DAMAGE:
        codec.options = {"err_detect": "crccheck+explode"}
    # A broadcast capture starts wherever it was tuned in; no player shows what precedes its first keyframe.
    waiting = container.format.name in ("mpegts", "mpeg")
    count = 0
    for packet in container.demux(stream):
        waiting = waiting and not packet.is_keyframe
        # An empty packet with a time repeats a frame, but would flush the decoder.
        if waiting or (not packet.size and packet.dts is not None):
            continue
        for frame in packet.decode():
            if frame.is_corrupt:
                raise VideoError(describe(path, f"damaged (frame {count} does not decode)"))
            count += 1
            yield frame
    if count == 0:
        raise VideoError(describe(path, "damaged (no frame decodes)"))
