"""Run folders: stored, resumed, killed and refused."""

import json
import shutil
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from conftest import IFO, PENDULUM, ROOT, SAMPLES

import ifo
from ifo.errors import DamagedFileError, RunError
from ifo.run import Run

CLIP = SAMPLES / "pendulum/episode_0.mp4"
STORED = ROOT / "tests/data/run_format_1"
ROUND = 32_768
OPTIONS = {"trim": (0, 2), "steps": 2 * ROUND}


def weights(run):
    return np.concatenate([array.ravel() for array in Run(run).checkpoint()[0].values()])


def heed_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit SIG_IGN


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    run = tmp_path_factory.mktemp("finished")
    ifo.train(CLIP, PENDULUM, run, **OPTIONS)
    return run


@pytest.mark.parametrize("blow", ["kill", "interrupt", "worker"])
def test_a_stopped_run_opens_and_resumes_to_the_same_policy(tmp_path, finished, blow):
    command = [
        *IFO,
        "train",
        CLIP,
        "--env",
        PENDULUM,
        "--out",
        tmp_path,
        "--trim",
        "0",
        "2",
        "--steps",
        str(9 * ROUND),
    ]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts) as process:
        while not (tmp_path / "checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.suspend()
        with pytest.raises(RunError, match="Another process"):
            ifo.train(CLIP, PENDULUM, tmp_path, **OPTIONS)
        workers = process.children()
        (workers[0] if blow == "worker" else process).send_signal(
            signal.SIGINT if blow == "interrupt" else signal.SIGKILL
        )
        process.resume()
        errors = process.stderr.read()  # ends only once the workers, which share the stream, have gone too
    assert process.returncode and "Traceback" not in errors
    assert blow == "kill" or "same command" in errors
    assert ifo.load(tmp_path).predict(np.zeros(5))[0].shape == (1,)
    ifo.train(CLIP, PENDULUM, tmp_path, **OPTIONS)
    assert np.array_equal(weights(tmp_path), weights(finished))
    assert [row["steps"] for row in Run(tmp_path).metrics()] == [row["steps"] for row in Run(finished).metrics()]


def test_a_finished_run_is_kept_and_a_larger_budget_extends_it(tmp_path, finished):
    run = shutil.copytree(finished, tmp_path / "run")
    written = {path: path.stat().st_mtime_ns for path in run.iterdir()}
    assert ifo.train(CLIP, PENDULUM, run, trim=(0, 2))["steps"] == 2 * ROUND
    assert written == {path: path.stat().st_mtime_ns for path in run.iterdir()}
    assert ifo.train(CLIP, PENDULUM, run, trim=(0, 2), steps=2 * ROUND + 2048)["steps"] == 2 * ROUND + 2048


def test_changed_settings_and_videos_are_refused_by_name(finished):
    with pytest.raises(RunError, match=r"(?s)episode_1\.mp4 is new.*seed was 0, and is now 1"):
        ifo.train(CLIP.parent, PENDULUM, finished, seed=1, **OPTIONS)


def test_a_folder_of_other_files_is_never_written_to(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    for command in (ifo.train, ifo.inspect):
        with pytest.raises(ifo.IfoError, match="another --out"):
            command(CLIP, PENDULUM, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_run_leaves_a_video_and_a_page(finished):
    frames = [frame for _, frame in ifo.read_frames(finished / "side_by_side.mp4")]
    assert frames[0].shape[1] == 640 and frames[0].std() > 10
    assert json.loads((finished / "summary.json").read_text())["verdict"] in (finished / "report.html").read_text(
        "utf-8"
    )


def test_a_stored_format_1_run_opens_without_its_videos():
    figures = ifo.eval(STORED, episodes=1)
    assert figures["lengths"] == [1000]
    assert figures["imitation"]["pose_degrees"] < 3


def test_a_newer_or_damaged_run_is_a_clear_error(tmp_path):
    run = shutil.copytree(STORED, tmp_path / "run")
    policy = run / "policy.safetensors"
    policy.write_bytes(policy.read_bytes()[:-4] + b"oops")
    with pytest.raises(DamagedFileError, match=r"policy\.safetensors"):
        ifo.load(run)
    (run / "run.json").write_text('{"format": 99}')
    with pytest.raises(RunError, match="upgrade"):
        ifo.load(run)
