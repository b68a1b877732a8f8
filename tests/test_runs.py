"""Run folders: stored, resumed, killed and refused."""

import json
import shutil
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from conftest import CIRCLES, IFO, PENDULUM, ROOT, SAMPLES

import ifo
from ifo.config import Learning
from ifo.errors import DamagedFileError, RunError
from ifo.learn.loop import Learner
from ifo.run import FORMAT, Run

CLIP = SAMPLES / "pendulum/episode_0.mp4"
STORED = ROOT / "tests/data/run_format_1"
ROUND = 4096
OPTIONS = {"encoder": "pixels", "steps": 2 * ROUND}


def weights(run):
    return np.concatenate([array.ravel() for array in Run(run).checkpoint()[0].values()])


def heed_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit SIG_IGN


@pytest.fixture(scope="module")
def finished(tmp_path_factory, homing):
    run = tmp_path_factory.mktemp("finished")
    ifo.train(homing, CIRCLES, run, **OPTIONS)
    return run


@pytest.mark.parametrize("blow", ["kill", "interrupt", "worker", "full disk"])
def test_a_stopped_run_opens_and_resumes_to_the_same_policy(tmp_path, homing, finished, blow):
    command = [*IFO, "train", homing, "--env", CIRCLES, "--encoder", "pixels", "--out", tmp_path, "--steps", "99999"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts) as process:
        while not (tmp_path / "checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.suspend()
        with pytest.raises(RunError, match="Another process"):
            ifo.train(homing, CIRCLES, tmp_path, **OPTIONS)
        workers = process.children()
        if blow == "full disk":  # writes fail part-way, as they do then
            process.rlimit(psutil.RLIMIT_FSIZE, (30_000, 30_000))
        else:
            victim = workers[0] if blow == "worker" else process
            victim.send_signal(signal.SIGINT if blow == "interrupt" else signal.SIGKILL)
        process.resume()
        errors = process.stderr.read()  # ends only once the workers, which share the stream, have gone too
    assert process.returncode and "Traceback" not in errors
    assert blow == "kill" or "same command" in errors
    assert ifo.load(tmp_path).predict(np.zeros(4))[0].shape == (2,)
    ifo.train(homing, CIRCLES, tmp_path, **OPTIONS)
    assert np.array_equal(weights(tmp_path), weights(finished))
    assert [row["steps"] for row in Run(tmp_path).metrics()] == [row["steps"] for row in Run(finished).metrics()]


def test_a_finished_run_is_kept_and_a_larger_budget_extends_it(tmp_path, homing, finished):
    run = shutil.copytree(finished, tmp_path / "run")
    written = {path: path.stat().st_mtime_ns for path in run.iterdir()}
    assert ifo.train(homing, CIRCLES, run, encoder="pixels")["steps"] == 2 * ROUND
    assert written == {path: path.stat().st_mtime_ns for path in run.iterdir()}
    assert ifo.train(homing, CIRCLES, run, encoder="pixels", steps=2 * ROUND + 512)["steps"] == 2 * ROUND + 512


def test_a_blow_up_stops_the_run_and_saves_no_nan(tmp_path, homing, finished, monkeypatch):
    def poison(learner, *_):
        learner.critic.linears[0].weight.data.fill_(np.nan)
        return 0.0

    run = shutil.copytree(finished, tmp_path / "run")
    monkeypatch.setattr(Learner, "improve_critic", poison)
    with pytest.raises(ifo.IfoError, match="finite"):
        ifo.train(homing, CIRCLES, run, encoder="pixels", steps=2 * ROUND + 512)
    assert np.array_equal(weights(run), weights(finished))


def test_changed_settings_and_videos_are_refused_by_name(homing, finished):
    with pytest.raises(RunError, match=r"(?s)01\.mp4 is gone.*seed was 0, and is now 1"):
        ifo.train(homing / "00.mp4", CIRCLES, finished, seed=1, **OPTIONS)


def test_a_folder_of_other_files_is_never_written_to(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    for command in (ifo.train, ifo.inspect):
        with pytest.raises(ifo.IfoError, match="another --out"):
            command(CLIP, PENDULUM, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_run_leaves_a_video_and_a_page(finished):
    frames = [frame for _, frame in ifo.read_frames(finished / "side_by_side.mp4")]
    assert frames[0].shape[1] == 480 and frames[0].std() > 10
    assert json.loads((finished / "summary.json").read_text())["verdict"] in (finished / "report.html").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("number", range(1, FORMAT))
def test_a_run_of_an_earlier_format_opens_without_its_videos(number):
    figures = ifo.eval(STORED.with_name(f"run_format_{number}"), episodes=1)
    assert figures["lengths"] == [1000]
    assert figures["imitation"]["pose_degrees"] < 3


@pytest.mark.parametrize("number", range(1, FORMAT))
def test_a_run_of_an_earlier_format_trains_further_with_its_own_settings(tmp_path, number):
    run = shutil.copytree(stored := STORED.with_name(f"run_format_{number}"), tmp_path / "run")
    assert ifo.train(CLIP, PENDULUM, run, trim=(0, 2), steps=65_536 + 2048)["lengths"] == [1000] * 5
    assert Run(run).metrics()[:-1] == Run(stored).metrics()
    assert ("inverse_error" in Run(run).metrics()[-1]) == (number > 1)
    assert (Run(run).settings["imitation"]["foresight"] == 1) == (number < 3)
    assert (Run(run).settings["imitation"]["caution"] == 0) == (number < 5)
    assert (Run(run).settings["imitation"]["first_try"] == 0) == (number < 4)
    assert (Run(run).settings["imitation"]["urging"] == 0) == (number < 7)


def test_an_expert_trains_further_with_its_own_settings(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("ifo.commands.expert.EXPERT_LEARNING", Learning(rollout_steps=256, hidden=8))
        ifo.expert(CIRCLES, tmp_path, steps=256)
    assert ifo.expert(CIRCLES, tmp_path, steps=512)["steps"] == 512


def test_a_newer_or_damaged_run_is_a_clear_error(tmp_path):
    run = shutil.copytree(STORED, tmp_path / "run")
    policy = run / "policy.safetensors"
    policy.write_bytes(policy.read_bytes()[:-4] + b"oops")
    with pytest.raises(DamagedFileError, match=r"policy\.safetensors"):
        ifo.load(run)
    (run / "run.json").write_text('{"format": 99}')
    with pytest.raises(RunError, match="upgrade"):
        ifo.load(run)
