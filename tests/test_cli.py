import json
import shutil
import sys

import pytest
from conftest import HOPPER, PENDULUM, ROOT, SAMPLES, run_ifo

import ifo
from ifo.cli import main
from ifo.progress import note, progress

CLIP = SAMPLES / "hopper/episode_0.mp4"


@pytest.mark.parametrize(
    ("videos", "env", "cause"),
    [
        ("missing", HOPPER, "missing"),
        ("notes", HOPPER, "no video"),
        ("broken", HOPPER, "clip.mp4"),
        (CLIP, "HoperBulletEnv-v0", "Did you mean HopperBulletEnv-v0?"),
        (CLIP, "CartPole-v1", "--encoder resnet18"),
    ],
)
def test_bad_input_ends_before_training_with_one_line(tmp_path, monkeypatch, capfd, videos, env, cause):
    for folder, name in (("notes", "readme.txt"), ("broken", "clip.mp4")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text("not a video")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["ifo", "train", str(videos), "--env", env])
    with pytest.raises(SystemExit) as ending:
        main()
    assert cause in ending.value.code and len(ending.value.code.splitlines()) == 1
    assert capfd.readouterr() == ("", "")
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": 0}, "--steps"),
        ({"encoder": "resnet"}, "Did you mean resnet18"),
        ({"device": "abacus"}, "--device"),
        ({"trim": (3, 1)}, "--trim"),
        ({"trim": (50, 60)}, "no frame"),
        ({"crop": (0, 0, 999, 999)}, "320×240"),
        ({"encoder": "resnet18", "resnet_weights": ROOT / "docs"}, "Cannot load ResNet-18"),
    ],
)
def test_bad_options_name_the_cause(tmp_path, options, cause):
    with pytest.raises(ifo.IfoError, match=cause):
        ifo.train(CLIP, HOPPER, tmp_path / "run", **options)


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean train?" in run_ifo("trian").stderr


def test_inspect_gives_clean_json_and_keeps_names_as_text(tmp_path):
    shutil.copy(CLIP, tmp_path / "<img src=x>.mp4")
    result = run_ifo("inspect", ".", "--env", HOPPER, "--trim", 0, 3, "--out", "seen", "--json", cwd=tmp_path)
    (clip,) = json.loads(result.stdout)["clips"]
    assert clip["used_seconds"] > 2.8 and clip["confidence"] > 0.9 and clip["speed"] > 1
    assert "pybullet" not in result.stderr
    page = (tmp_path / "seen/index.html").read_text("utf-8")
    assert "&lt;img src=x&gt;.mp4" in page and "<img src=x>" not in page
    assert max(seconds for seconds, _ in ifo.read_frames(tmp_path / "seen" / clip["overlay"])) == pytest.approx(
        3, abs=0.1
    )


def test_progress_in_a_log_is_plain_lines(capsys):
    with progress("Counting", 2, "things") as bar:
        note("Half way.")
        bar.update(2)
    log = capsys.readouterr().err
    assert "\nHalf way.\n" in log and log.splitlines()[-1].startswith("Counting: 2/2 things") and "\r" not in log


def test_decord_reads_a_clip_as_pyav_does(tmp_path):
    pytest.importorskip("decord")
    speeds = [
        ifo.inspect(CLIP, HOPPER, tmp_path / name, decoder=name, trim=(0, 2))["clips"][0]["speed"]
        for name in ("pyav", "decord")
    ]
    assert speeds[0] == pytest.approx(speeds[1], rel=0.05)


def test_record_films_in_real_time_and_overwrites_nothing(tmp_path):
    stored = ROOT / "tests/data/run_format_1"
    assert ifo.record(stored, tmp_path, clips=1, seconds=1, fps=12, env=PENDULUM)["returns"] == [1000]
    assert [seconds for seconds, _ in ifo.read_frames(tmp_path / "episode_0.mp4")] == pytest.approx(
        [i / 12 for i in range(12)]
    )
    with pytest.raises(ifo.IfoError, match="exists"):
        ifo.record(stored, tmp_path, clips=1)
