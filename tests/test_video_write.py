import av
import numpy as np
import pytest
from test_video_forms import number_of, numbered

from ifo.errors import VideoError
from ifo.video.read import read_frames
from ifo.video.write import write_video


@pytest.mark.parametrize("name", ["a:b %d.mp4", "a.GIF"])
@pytest.mark.parametrize("fps", [12.5, 29.97])
def test_frames_and_times_survive(tmp_path, name, fps):
    path = tmp_path / "new" / name
    write_video(path, (numbered(index) for index in range(12)), fps)
    times, pictures = zip(*read_frames(path), strict=True)
    assert [number_of(picture) for picture in pictures] == list(range(12))
    assert times == pytest.approx(np.arange(12) / fps, abs=0.0051)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("name", "shape"), [("a.mp4", (34, 46, 3)), ("a.gif", (33, 45, 3))])
def test_odd_sizes_and_colours_survive(tmp_path, name, shape):
    write_video(tmp_path / name, [np.full((33, 45, 3), (200, 40, 90), np.uint8)[::-1]] * 2, 30)
    _, picture = next(read_frames(tmp_path / name))
    assert picture.shape == shape and np.abs(picture - np.array([200, 40, 90])).max() <= 4


def test_an_mp4_is_what_browsers_play(tmp_path):
    write_video(tmp_path / "a.mp4", [numbered(0)] * 2, 30)
    data = (tmp_path / "a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(str(tmp_path / "a.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")


def test_a_fast_gif_keeps_its_speed(tmp_path):
    write_video(tmp_path / "a.gif", [numbered(index) for index in range(13)], 120)
    for seconds, picture in read_frames(tmp_path / "a.gif"):
        assert seconds == pytest.approx(number_of(picture) / 120, abs=0.0051)


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, name):
    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(ValueError, match="shape"):
        write_video(path, [numbered(0)] * 40 + [numbered(0, 32, 32)], 30)
    with pytest.raises(VideoError, match="no frames"):
        write_video(path, [], 30)
    with pytest.raises(VideoError, match="cannot be written"):
        write_video(path / "below.mp4", [numbered(0)], 30)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
