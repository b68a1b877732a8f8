import re
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import Colorspace
from test_video_forms import EXPECTED, FORMS, is_upright, make, number_of, numbered

from ifo.errors import VideoError
from ifo.video.read import read_frames


def read(path, **options):
    times, pictures = zip(*read_frames(path, **options), strict=True)
    return list(times), list(pictures)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_turn_and_mirror_comes_out_upright(tmp_path, suffix, turns, mirrored):
    stored = np.rot90(numbered(5)[:, ::-1] if mirrored else numbered(5), -turns)
    path = make(
        tmp_path / f"a.{suffix}",
        pictures=[stored] * 2,
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    for picture in read(path, max_side=48)[1]:
        assert picture.shape == (32, 48, 3) and picture.flags.c_contiguous
        assert is_upright(picture) and number_of(picture) == 5


@pytest.mark.parametrize("degrees", [20, -30, 70, 200])
def test_a_tilt_is_undone(tmp_path, degrees):
    stored = np.zeros((64, 64, 3), np.uint8)
    stored[30:34, 50:54] = 255
    path = make(tmp_path / "a.mp4", pictures=[stored], prepare=lambda s: s.set_display_rotation(degrees))
    y, x = np.argwhere(read(path)[1][0][..., 0] > 128).mean(axis=0) - 31.5
    assert np.degrees(np.arctan2(-y, x)) % 360 == pytest.approx(degrees % 360, abs=3)


def test_pixels_are_made_square_before_turning(tmp_path):
    def prepare(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)

    path = make(tmp_path / "a.mp4", pictures=[np.rot90(numbered(5), -1)[:, ::2]], prepare=prepare)
    picture = read(path)[1][0]
    assert picture.shape == (64, 96, 3) and is_upright(picture)


@pytest.mark.parametrize("space", [Colorspace.ITU601, Colorspace.ITU709])
@pytest.mark.parametrize("color_range", [1, 2])
def test_colours_follow_the_tags(tmp_path, space, color_range):
    frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), (30, 210, 60), np.uint8), format="rgb24")
    frame = frame.reformat(format="yuv420p", dst_colorspace=space, dst_color_range=color_range)
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, width=32, height=32)
        stream.cctx.colorspace, stream.cctx.color_range = frame.colorspace, color_range
        container.mux(stream.encode(frame) + stream.encode())
    for max_side in (None, 16):
        picture = read(tmp_path / "a.mp4", max_side=max_side)[1][0]
        assert picture[8, 8].tolist() == pytest.approx([30, 210, 60], abs=4)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_times_are_real_and_start_at_zero(tmp_path, suffix):
    stamps = [250, 251, 252, 256, 257, 300, 301, 303]
    path = make(tmp_path / f"a.{suffix}", pictures=[numbered(index) for index in range(8)], stamps=stamps)
    assert read(path)[0] == pytest.approx([(stamp - 250) / 25 for stamp in stamps])


def test_gif_delays_play_as_in_a_browser(tmp_path):
    path = make(tmp_path / "a.gif", "gif", pictures=[numbered(index) for index in range(6)])
    data = bytearray(path.read_bytes())
    for block, delay in zip(re.finditer(b"\x21\xf9\x04", bytes(data)), [0, 1, 2, 50, 0, 7], strict=True):
        data[block.end() + 1] = delay
    path.write_bytes(data)
    assert read(path)[0] == pytest.approx([0, 0.1, 0.2, 0.22, 0.72, 0.82])


@pytest.mark.parametrize("second_start", [0, 10])
def test_joined_streams_keep_one_size_one_clock_and_their_shapes(tmp_path, second_start):
    first = make(tmp_path / "1.ts", pictures=[numbered(index) for index in range(10)], stamps=range(5, 15))
    tall = [numbered(index, 64, 128) for index in range(10, 20)]
    second = make(tmp_path / "2.ts", pictures=tall, stamps=range(second_start + 5, second_start + 15))
    (tmp_path / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    times, pictures = read(tmp_path / "a.ts")
    assert times == pytest.approx(np.arange(20) / 25)
    assert {picture.shape for picture in pictures} == {(64, 96, 3)}
    assert [number_of(picture[:, 32:64]) for picture in pictures[10:]] == list(range(10, 20))
    assert not pictures[-1][:, :32].any()


def test_a_capture_that_starts_between_keyframes_begins_at_the_next(tmp_path):
    path = make(tmp_path / "a.ts", prepare=lambda stream: setattr(stream.cctx, "gop_size", 10))
    with av.open(str(path)) as container:
        position = [packet.pos for packet in container.demux()][3]
    path.write_bytes(path.read_bytes()[position:])
    times, pictures = read(path)
    numbers = [number_of(picture) for picture in pictures]
    assert times[0] == 0 and 3 < numbers[0] <= 10 and numbers == list(range(numbers[0], 20))


def test_tags_need_not_be_utf8(tmp_path):
    path = make(tmp_path / "a.mkv", prepare=lambda stream: stream.metadata.update(title="cafeXX"))
    path.write_bytes(path.read_bytes().replace(b"cafeXX", b"caf\xe9\xff\xfe"))
    assert len(read(path)[0]) == 20


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("fps", "stride"), [(24, 1), ("30000/1001", 1), (30, 1), (31, 1), ("60000/1001", 2), (60, 2), (240, 8)]
)
def test_max_fps_drops_frames_evenly(tmp_path, suffix, fps, stride):
    path = make(tmp_path / f"a.{suffix}", fps=fps)
    times, pictures = read(path, max_fps=30)
    assert [number_of(picture) for picture in pictures] == list(range(0, 20, stride))
    assert times == read(path)[0][::stride]


def test_max_side_averages_and_never_enlarges(tmp_path):
    stripes = np.zeros((64, 96, 3), np.uint8)
    stripes[:, ::4] = 255
    path = make(tmp_path / "a.mp4", pictures=[stripes])
    assert read(path, max_side=500)[1][0].shape == (64, 96, 3)
    small = read(path, max_side=24)[1][0]
    assert small.shape == (16, 24, 3) and np.abs(small - 64.0).max() < 8


@pytest.mark.parametrize("name", [name for name in EXPECTED if "frames" in EXPECTED[name]])
def test_decord_agrees_or_refuses(name):
    pytest.importorskip("torch")
    pytest.importorskip("decord")
    options = {"max_side": 80, "max_fps": 15}
    try:
        times, pictures = read(FORMS / name, decoder="decord", **options)
    except VideoError as error:
        assert name in str(error) and "use the default decoder" in str(error)
        assert name not in ("h264.mp4", "h264_bframes.mp4", "rot90.mp4", "sar.mp4", "vfr.mp4", "vp9.webm")
        return
    expected_times, expected = read(FORMS / name, **options)
    assert times == expected_times
    assert [number_of(picture) for picture in pictures] == [number_of(picture) for picture in expected]
    assert all(picture.shape == expected[0].shape and is_upright(picture) for picture in pictures)


def test_a_missing_decord_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "decord", None)
    with pytest.raises(VideoError, match="`decord` extra"):
        read(FORMS / "h264.mp4", decoder="decord")


def test_a_mistyped_decoder_gets_a_suggestion():
    with pytest.raises(VideoError, match="Did you mean decord"):
        read(FORMS / "h264.mp4", decoder="decrod")
