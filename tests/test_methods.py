"""Each method and each setting learns a tiny task from real MP4s."""

import shutil

import gymnasium
import numpy as np
import onnxruntime
import pytest
from conftest import CIRCLES, GOAL, PENDULUM, SAMPLES

import ifo
from ifo.embed import tcn
from ifo.errors import FootageError
from ifo.video.write import write_video
from pipelines import circles


@pytest.fixture(autouse=True)
def brief_tcn(monkeypatch):
    monkeypatch.setattr(tcn, "STEPS", 100)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "gail", "steps": 24_000},
        {"method": "bc"},
        {"objective": "wasserstein", "replay": 4, "steps": 16_000},
        {"encoder": "tcn", "steps": 16_000},
    ],
    ids=str,
)
def test_it_learns_to_reach_the_goal(homing, tmp_path, options):
    run = ifo.train(homing, CIRCLES, tmp_path, **{"encoder": "pixels"} | options)
    gaps = np.linalg.norm(circles.drawn(run, 0, seed=99) - GOAL, axis=1)
    assert gaps[:13].min() < 0.15  # it starts 0.54 away, and the demonstrator takes 9 steps
    assert run["privileged"] == (options.get("method") in ("gail", "bc"))


def test_bco_learns_to_balance_a_pole(tmp_path):
    run = ifo.train(SAMPLES / "pendulum", PENDULUM, tmp_path, method="bco", steps=98_000)
    assert np.mean(run["lengths"]) > 300  # left alone, it falls in 30


def test_bco_0_sets_off_towards_the_goal_from_exploration_alone(homing, tmp_path):
    run = ifo.train(homing, CIRCLES, tmp_path, method="bco", bco_alpha=0, encoder="pixels", steps=16_000)
    assert np.linalg.norm(circles.drawn(run, 0, seed=99) - GOAL, axis=1)[:13].min() < 0.35  # from 0.54


def test_tcn_learns_to_follow_the_clip_and_its_clock_is_exported(homing, tmp_path):
    run = ifo.train(homing / "00.mp4", CIRCLES, tmp_path, method="tcn", steps=16_000)
    policy, session = ifo.load(run), onnxruntime.InferenceSession(ifo.export(run)["out"])
    with gymnasium.make(CIRCLES) as env:
        (observation, _), state, gaps = env.reset(seed=5), None, []
        for step, shown in enumerate(np.load(homing / "00.npz")["observations"]):
            gaps.append(np.linalg.norm(observation[:2] - shown[:2]))
            action, state = policy.predict(observation, state)
            (exported,) = session.run(None, {"observation": observation[None], "step": np.array([step])})
            assert exported[0] == pytest.approx(action, abs=1e-4)
            observation, *_ = env.step(action)
    assert np.mean(gaps) < 0.2
    assert policy.predict(observation[None], (np.array([70]),), episode_start=np.array([True]))[1][0] == [1]


def test_synchronised_views_teach_tcn_to_match_a_moment_across_cameras(tmp_path):
    circles.film(tmp_path, (0.35,), clips_each=1)
    front = np.array([frame for _, frame in ifo.read_frames(tmp_path / "00.mp4")][:35])
    behind = np.ascontiguousarray(255 - front[:, ::-1, ::-1])
    write_video(tmp_path / "views/front.mp4", front, 10)
    with pytest.raises(FootageError, match="two or more clips"):
        ifo.train(tmp_path / "views", CIRCLES, tmp_path / "run", method="tcn", synchronised=True)
    write_video(tmp_path / "views/behind.mp4", behind, 10)
    ifo.train(tmp_path / "views", CIRCLES, tmp_path / "run", method="tcn", synchronised=True, steps=1)
    features = tcn.TcnFeatures(tmp_path / "run/encoder.safetensors", "cpu")
    matched = (features(front) @ features(behind).T).argmax(1)
    assert np.median(np.abs(matched - np.arange(len(front)))) <= 2


def test_a_state_reward_steers_the_agent_and_a_bad_one_is_named(homing, tmp_path):
    options = {"encoder": "pixels", "steps": 8000}
    run = ifo.train(homing, CIRCLES, tmp_path / "low", state_reward=lambda rows: -20 * rows[:, 1], **options)
    assert ifo.load(run).predict(np.zeros(4))[0][1] < 0  # the clips' goal lies above
    for function, cause in ((lambda rows: rows[0], "for each row"), ("numpy:missing", "Cannot find")):
        shutil.rmtree(tmp_path / "bad", ignore_errors=True)
        with pytest.raises(ifo.IfoError, match=cause):
            ifo.train(homing, CIRCLES, tmp_path / "bad", state_reward=function, **options)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "privileged.*--states"),
        (b"text", "does not hold"),
        ({"observations": np.zeros((5, 3)), "actions": np.zeros((5, 2))}, "do not fit"),
        ({"observations": np.array([None]), "actions": np.zeros((5, 2))}, "does not hold"),
    ],
)
def test_privileged_methods_refuse_clips_without_true_actions(homing, tmp_path, content, cause):
    clip = shutil.copy(homing / "00.mp4", tmp_path)
    if isinstance(content, dict):
        np.savez(tmp_path / "00.npz", **content)
    elif content:
        (tmp_path / "00.npz").write_bytes(content)
    with pytest.raises(FootageError, match=cause):
        ifo.train(clip, CIRCLES, tmp_path / "run", method="gail", encoder="pixels")
