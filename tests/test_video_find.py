import hashlib
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from test_video_forms import EXPECTED, FORMS, make, numbered

from ifo.errors import VideoError
from ifo.video.find import Clip, find_clips
from ifo.video.read import read_frames


def place(folder, name, sample="h264.mp4"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(FORMS / sample, folder / name)


def names(folder):
    return [clip.name for clip in find_clips(folder)]


def test_a_real_folder_gives_only_its_videos(tmp_path):
    videos = ["B.MOV", "a.mp4", "day 1/deep/c.mp4", "no_suffix", "odd.lrv"]
    for name in [*videos, ".hidden.mp4", ".trash/d.mp4", "__MACOSX/e.mp4"]:
        place(tmp_path, name)
    for name in ["notes.txt", "README.md", "._a.mp4", ".DS_Store", "Thumbs.db", "data.csv", "list.m3u8"]:
        (tmp_path / name).write_text("Filmed from the side.\n" * 200)
    for name in ["a.jpg", "a.png", "a.bmp", "a.webp", "a.tiff"]:
        cv2.imwrite(str(tmp_path / name), numbered(0))
    make(tmp_path / "still.gif", "gif", pictures=[numbered(0)])
    place(tmp_path, "sound.m4a", "audio_only.mp4")
    (tmp_path / "empty.txt").touch()
    os.mkfifo(tmp_path / "pipe")
    assert names(tmp_path) == videos


def test_arrays_that_ffmpeg_takes_for_bare_streams_are_skipped(tmp_path):
    make(tmp_path / "real.h264", "libx264").rename(tmp_path / "stream")
    random = np.random.default_rng(0)
    for number in range(200):
        np.save(tmp_path / f"{number}.npy", random.integers(0, 70_000, 3000, dtype=np.int32))
    # Video without its first bytes, which is what a chance resemblance looks like.
    (tmp_path / "states.npz").write_bytes(b"PK" + (tmp_path / "stream").read_bytes())
    assert names(tmp_path) == ["stream"]


@pytest.mark.parametrize("name", ["a:b.mp4", "100%d.mp4", "-i.mp4", "跳ぶ é?#.mp4", os.fsdecode(b"\xe9.mp4")])
def test_odd_names_are_only_names(tmp_path, monkeypatch, name):
    place(tmp_path, name)
    monkeypatch.chdir(tmp_path)
    assert names(".") == names(name) == [name]
    assert next(read_frames(name))[0] == 0


def test_links_are_followed_and_each_file_counts_once(tmp_path):
    root = tmp_path / "videos"
    real = place(root, "sub/real.mp4")
    place(tmp_path, "elsewhere/far.mp4")
    place(tmp_path, "beside.mp4")
    links = {"alias.mp4": real, "sub/loop": root, "self": "self", "up": "..", "linked": "../elsewhere"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert names(root) == ["linked/far.mp4", "sub/real.mp4"]


def test_one_file_is_named_by_itself_and_identified_by_content():
    path = FORMS / "h264.mp4"
    assert find_clips(str(path)) == [Clip(path, "h264.mp4", hashlib.sha256(path.read_bytes()).hexdigest())]


def test_all_problems_are_listed_a_line_each(tmp_path):
    for name in EXPECTED:
        place(tmp_path, name, name)
    place(tmp_path, "two\nlines.mp4", "empty.mp4")
    place(tmp_path, "download.mp4.part", "trunc_nomoov.mp4")
    (tmp_path / "gone.mp4").symlink_to("nowhere")
    (tmp_path / "moving.webp").write_bytes(b"RIFF\x16\0\0\0WEBPVP8X\x0a\0\0\0\x02" + bytes(9))
    with pytest.raises(VideoError) as caught:
        find_clips(tmp_path)
    listed = [Path(line.split(": ")[0]).name for line in str(caught.value).splitlines()]
    bad = [name for name in EXPECTED if "error" in EXPECTED[name]]
    assert sorted(listed) == sorted([*bad, "two\\nlines.mp4", "download.mp4.part", "gone.mp4", "moving.webp"])


def test_missing_and_empty_folders_say_so(tmp_path):
    with pytest.raises(VideoError, match="typo: no such file or folder"):
        find_clips(tmp_path / "typo")
    with pytest.raises(VideoError, match="no video files"):
        find_clips(tmp_path)


def test_the_videos_are_left_as_they_were(tmp_path):
    path = place(tmp_path, "a.mp4")
    before = tmp_path.stat().st_mtime_ns, path.stat().st_mtime_ns
    list(read_frames(find_clips(tmp_path)[0].path))
    assert (tmp_path.stat().st_mtime_ns, path.stat().st_mtime_ns) == before
