"""The stored samples, and the means to make more like them for the other video tests."""

import json
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from ifo.errors import VideoError
from ifo.video.read import read_frames

FORMS = Path(__file__).parent / "data" / "video_forms"
EXPECTED = json.loads((FORMS / "expected.json").read_text())
FAST = {
    "libx264": {"preset": "veryfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx": {"deadline": "realtime"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
}


def numbered(index, width=96, height=64):
    """A frame laid out like the stored samples, with a strip of noise that gives its packet some bulk."""
    picture = np.zeros((height, width, 3), np.uint8)
    picture[: height // 4, : width // 4] = 255
    bits = index >> (np.arange(width) * 8 // width) & 1
    picture[height * 3 // 8 : height * 5 // 8] = 255 * bits[:, None]
    strip = picture[height * 3 // 4 :, width // 4 : width * 3 // 4]
    strip[:] = np.random.default_rng(index).integers(0, 256, (*strip.shape[:2], 1))
    return picture


def number_of(picture):
    height, width = picture.shape[:2]
    return sum(int(picture[height // 2, (2 * bit + 1) * width // 16, 1] > 128) << bit for bit in range(8))


def is_upright(picture):
    return (picture[[3, 3, -4, -4], [3, -4, 3, -4], 1] > 128).tolist() == [True, False, False, False]


def make(path, codec="libx264", *, pictures=None, fps=25, stamps=None, audio=None, prepare=None, **muxing):
    """Encode a clip, 20 numbered frames by default. `audio` is (codec, seconds)."""
    pictures = pictures or [numbered(index) for index in range(20)]
    with av.open(str(path), "w", **muxing) as container:
        stream = container.add_stream(codec, Fraction(fps), options=FAST.get(codec, {}))
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        formats = {"gif": "rgb8", "mjpeg": "yuvj420p", "apng": "rgb24", "prores": "yuv422p10le"}
        stream.cctx.pix_fmt = formats.get(codec, "yuv420p")
        stream.cctx.thread_count = 1
        if prepare:
            prepare(stream)
        sound = container.add_stream(audio[0], 48000, layout="mono") if audio else None
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts = stamps[index] if stamps else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 48000 * audio[1]), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 48000, 0
            container.mux(sound.encode(silence) + sound.encode())
    return path


@pytest.mark.parametrize("name", [name for name in EXPECTED if "frames" in EXPECTED[name]])
def test_a_healthy_sample_gives_its_frames(name):
    expected = EXPECTED[name]
    times, pictures = zip(*read_frames(FORMS / name), strict=True)
    numbers = [number_of(picture) for picture in pictures]
    assert len(numbers) == expected["frames"]
    assert (numbers[0], numbers[-1]) == (expected["first"], expected["last"])
    assert (np.diff(numbers) > 0).all()
    seconds_each = expected["last_time"] / (numbers[-1] - numbers[0])
    assert times == pytest.approx([(number - numbers[0]) * seconds_each for number in numbers], abs=0.002)
    for picture in pictures:
        assert picture.shape == (expected["height"], expected["width"], 3)
        assert picture.dtype == np.uint8 and picture.flags.c_contiguous and is_upright(picture)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "error" in EXPECTED[name]])
def test_a_bad_sample_is_refused_with_its_name_and_cause(name):
    with pytest.raises(VideoError) as caught:
        read_frames(FORMS / name)
    message = str(caught.value)
    assert name in message and EXPECTED[name]["error"] in message and "\n" not in message
