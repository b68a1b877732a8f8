"""Broken files are refused in every container, and healthy ones in none."""

import av
import numpy as np
import pytest
from test_video_forms import FORMS, make, number_of, numbered

from ifo.errors import VideoError
from ifo.video import check, decode
from ifo.video.find import find_clips
from ifo.video.read import read_frames

# name: (video codec, audio codec, muxer options)
KINDS = {
    "plain.mp4": ("libx264", "aac", {}),
    "faststart.mp4": ("libx264", "aac", {"movflags": "faststart"}),
    "fragments.mp4": ("libx264", "aac", {"movflags": "empty_moov", "frag_duration": "200000"}),
    "hevc.mp4": ("libx265", "aac", {"movflags": "faststart"}),
    "prores.mov": ("prores", "pcm_s16le", {}),
    "h264.mkv": ("libx264", "aac", {}),
    "vp9.webm": ("libvpx-vp9", "libopus", {}),
    "live.webm": ("libvpx", "libopus", {"live": "1"}),
    "mpeg4.avi": ("mpeg4", "pcm_s16le", {}),
    "h264.avi": ("libx264", "pcm_s16le", {}),
    "mjpeg.avi": ("mjpeg", "pcm_s16le", {}),
    "h264.ts": ("libx264", "aac", {}),
    "h264.m2ts": ("libx264", "ac3", {}),
    "mpeg2.mpg": ("mpeg2video", "mp2", {}),
    "mpeg2.vob": ("mpeg2video", "mp2", {}),
    "mpeg2.mxf": ("mpeg2video", "pcm_s16le", {}),
    "h264.flv": ("libx264", "aac", {}),
    "wmv2.wmv": ("wmv2", "mp2", {}),
    "vp8.ogv": ("libvpx", "libopus", {}),
    "vp8.ivf": ("libvpx", None, {}),
    "anim.gif": ("gif", None, {}),
    "anim.apng": ("apng", None, {}),
    "raw.y4m": ("rawvideo", None, {}),
    "raw.h264": ("libx264", None, {}),
}


@pytest.fixture(scope="module", params=KINDS)
def healthy(request, tmp_path_factory):
    codec, _, options = KINDS[request.param]
    return make(tmp_path_factory.mktemp("kind") / request.param, codec, container_options=options)


def assert_whole(path):
    times, pictures = zip(*read_frames(path), strict=True)
    assert [number_of(picture) for picture in pictures] == list(range(20))
    assert times == pytest.approx(np.arange(20) / 25, abs=0.002)


def test_a_healthy_file_is_read_whole(healthy):
    assert_whole(healthy)


@pytest.mark.parametrize("name", [name for name in KINDS if KINDS[name][1]])
def test_longer_audio_is_no_sign_of_a_cut(tmp_path, name):
    codec, audio, options = KINDS[name]
    assert_whole(make(tmp_path / name, codec, audio=(audio, 2), container_options=options))


@pytest.mark.parametrize("share", [0.45, 0.8])
def test_a_cut_file_is_refused(tmp_path, healthy, share):
    data, path = healthy.read_bytes(), tmp_path / healthy.name
    path.write_bytes(data[: int(len(data) * share) + 101])
    with pytest.raises(VideoError, match=r"cut short|damaged"):
        # A bare stream has no container to give it away before decoding.
        list(read_frames(path)) if path.suffix == ".h264" else find_clips(path)


def test_a_hole_in_the_middle_is_refused(tmp_path, healthy):
    if healthy.suffix == ".h264":
        pytest.skip("a bare stream keeps no record of the frames it should have")
    data, path = bytearray(healthy.read_bytes()), tmp_path / healthy.name
    quarter = len(data) // 4
    data[2 * quarter : 3 * quarter] = bytes(quarter)
    path.write_bytes(data)
    with pytest.raises(VideoError, match="damaged"):
        list(read_frames(path))


def damaged_within(path, index):
    """Blank the last quarter of one packet."""
    with av.open(str(path)) as container:
        start, size = [(packet.pos, packet.size) for packet in container.demux()][index]
    data = bytearray(path.read_bytes())
    data[start + size * 3 // 4 : start + size] = bytes(size - size * 3 // 4)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("codec", ["libx264", "mpeg4", "mpeg2video", "mjpeg"])
@pytest.mark.parametrize("index", [0, 10, 19])
def test_damage_within_a_frame_is_refused(tmp_path, codec, index):
    with pytest.raises(VideoError, match=r"a\.mov: damaged"):
        list(read_frames(damaged_within(make(tmp_path / "a.mov", codec), index)))


def test_damage_to_the_last_frame_of_a_small_clip_is_refused_every_time(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "cpu_count", lambda: 8)
    path = damaged_within(make(tmp_path / "a.mov"), 19)
    for _ in range(200):
        with pytest.raises(VideoError, match="damaged"):
            list(read_frames(path))


def test_damage_to_a_large_clip_is_refused_on_several_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "cpu_count", lambda: 8)
    path = make(tmp_path / "a.mov", pictures=[numbered(index, 960, 540) for index in range(8)])
    assert [number_of(picture) for _, picture in read_frames(path)] == list(range(8))
    with pytest.raises(VideoError, match="damaged"):
        list(read_frames(damaged_within(path, 0)))


def test_an_avi_that_lost_its_first_frame_is_refused(tmp_path):
    data = bytearray(make(tmp_path / "a.avi", "mpeg4").read_bytes())
    start = data.index(b"movi") + 4
    data[start : start + 64] = bytes(64)
    (tmp_path / "a.avi").write_bytes(data)
    with pytest.raises(VideoError, match="damaged"):
        find_clips(tmp_path)


def test_damage_that_looks_like_the_end_of_a_gif_is_refused(tmp_path):
    data = bytearray(make(tmp_path / "a.gif", "gif").read_bytes())
    data[data.index(b"\0!\xf9\x04", len(data) // 2) + 1] = ord(";")
    (tmp_path / "a.gif").write_bytes(data)
    with pytest.raises(VideoError, match="damaged"):
        find_clips(tmp_path)


def test_frames_lost_from_a_transport_stream_are_noticed(tmp_path):
    path = make(tmp_path / "a.ts")
    with av.open(str(path)) as container:
        positions = [packet.pos for packet in container.demux()]
    data = path.read_bytes()
    path.write_bytes(data[: positions[8]] + data[positions[11] :])
    with pytest.raises(VideoError, match="frames are missing"):
        find_clips(path)


def test_an_mp4_cut_between_frames_is_refused(tmp_path):
    with av.open(str(FORMS / "trunc_faststart.mp4")) as container:
        position = container.streams.video[0].index_entries[20].pos
    (tmp_path / "a.mp4").write_bytes((FORMS / "trunc_faststart.mp4").read_bytes()[:position])
    with pytest.raises(VideoError, match="cut short"):
        find_clips(tmp_path)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "xvid.avi", "anim.gif"])
def test_data_after_the_end_is_harmless(tmp_path, name):
    (tmp_path / name).write_bytes((FORMS / name).read_bytes() + b"maker notes, appended by a phone")
    assert len(list(read_frames(tmp_path / name))) == 60


@pytest.mark.parametrize("name", ["posing.mp4", "posing.m3u8"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(tmp_path, name, text):
    make(tmp_path / "real.ts")
    (tmp_path / name).write_text(text)
    with pytest.raises(VideoError, match=r"not a video \(a playlist\)"):
        read_frames(tmp_path / name)


def test_too_large_a_picture_is_refused(tmp_path):
    path = make(tmp_path / "a.mkv", "ffv1", pictures=[np.zeros((2, check.MAX_SIDE + 2, 3), np.uint8)])
    with pytest.raises(VideoError, match=r"too large \(16386x2"):
        find_clips(path)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_too_long_a_clip_is_refused(tmp_path, suffix):
    stamps = range(0, 8 * 3600, 3600)
    path = make(tmp_path / f"a.{suffix}", "mpeg4", pictures=[numbered(0)] * 8, fps=1, stamps=stamps)
    with pytest.raises(VideoError, match="too long"):
        find_clips(path)
