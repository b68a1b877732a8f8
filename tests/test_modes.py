"""InfoGAIL: from mixed clips to modes, and to one policy with a code for each."""

import json
import shutil
from itertools import chain, islice

import gymnasium
import numpy as np
import onnxruntime
import pytest
from conftest import CIRCLES, HOPPER, SAMPLES
from gymnasium.utils.env_checker import check_env

import ifo
from ifo.embed.grouping import timeline
from ifo.errors import FootageError, RunError
from ifo.video.write import write_video
from pipelines import circles

RADII = 0.35, -0.3


def frames(sample, seconds, episode=0):
    return (frame for _, frame in islice(ifo.read_frames(SAMPLES / f"{sample}/episode_{episode}.mp4"), 30 * seconds))


@pytest.fixture(scope="module")
def two_circles(tmp_path_factory):
    """Three clips of one circle and two of the other."""
    folder = tmp_path_factory.mktemp("circles")
    circles.film(folder / "clips", RADII, clips_each=3)
    (folder / "clips/05.mp4").rename(folder / "unseen.mp4")
    return ifo.train(folder / "clips", CIRCLES, folder / "run", modes="auto", encoder="pixels", steps=50_000), folder


def test_two_modes_are_recovered_from_video_and_each_code_draws_its_own(two_circles):
    run, folder = two_circles
    assert json.loads((folder / "run/modes.json").read_text())["clips"] == {f"{n:02}.mp4": n % 2 for n in range(5)}
    for mode, radius in enumerate(RADII):
        off, laps = circles.miss(circles.drawn(run, mode, seed=99), radius)
        assert off < 0.15 and laps > 1
    assert not run["problems"]
    assert (folder / "run/mode_1.mp4").exists()
    with pytest.raises(RunError, match="no mode 2"):
        ifo.load(run, mode=2)


def test_the_beginning_of_a_new_clip_gives_its_mode_and_next_actions(two_circles):
    run, folder = two_circles
    named = ifo.classify(run, folder / "unseen.mp4", trim=(0, 1.21))
    assert named["clips"] == {"unseen.mp4": 1}
    predicted, true = np.array(named["next_actions"]["unseen.mp4"]), np.load(folder / "clips/05.npz")["actions"][12:17]
    assert ((predicted * true).sum(1) / np.linalg.norm(predicted, axis=1)).mean() > 0.8


def test_play_changes_mode_in_mid_episode(two_circles, tmp_path):
    video = ifo.play(two_circles[0], tmp_path / "both.mp4", mode=(0, 1))["out"]
    rows = np.array([frame[..., 0].min(1).argmin() for _, frame in ifo.read_frames(video)])
    assert rows[:150].min() < 16 and rows[:150].max() < 38 and rows[150:].max() > 44
    with pytest.raises(ifo.IfoError, match="exists"):
        ifo.play(two_circles[0], video)


def test_the_export_takes_the_mode(two_circles):
    run, observations = two_circles[0], np.random.default_rng(0).uniform(-1, 1, (6, 4)).astype("f")
    session = onnxruntime.InferenceSession(ifo.export(run)["out"])
    for mode in (0, 1):
        (actions,) = session.run(None, {"observation": observations, "mode": np.full(6, mode)})
        assert actions == pytest.approx(ifo.load(run, mode).predict(observations)[0], abs=1e-5)


def test_gaits_are_grouped_a_change_is_timed_and_ignored_codes_are_reported(tmp_path, monkeypatch):
    def deaf_to_its_code(policies):
        policies[-1].weights[0][-2:] = 0
        return policies[-1]

    monkeypatch.setattr("ifo.policy.Policy.mean", deaf_to_its_code)
    for name, sample in (("a", "hopper_backward"), ("b", "hopper")):
        write_video(tmp_path / f"clips/{name}.mp4", frames(sample, 4), 30)
    write_video(tmp_path / "clips/both.mp4", chain(frames("hopper", 4, 1), frames("hopper_backward", 3, 1)), 30)
    run = ifo.train(tmp_path / "clips", HOPPER, tmp_path / "run", modes=2, steps=1)
    assert run["grouping"]["clips"] == {"a.mp4": 1, "b.mp4": 0, "both.mp4": 0}
    assert list(run["grouping"]["timelines"]) == ["both.mp4"]
    first, second = run["grouping"]["timelines"]["both.mp4"]
    assert (first["mode"], second["mode"]) == (0, 1) and second["start"] == pytest.approx(4, abs=0.5)
    assert "has collapsed" in run["verdict"]

    shutil.rmtree(tmp_path / "clips")
    assert ifo.classify(run, SAMPLES / "hopper_mixed/clip_08.mp4", trim=(0, 2))["clips"] == {"clip_08.mp4": 1}


def test_an_unmixed_folder_has_one_mode_and_supports_no_more(tmp_path):
    circles.film(clips := tmp_path / "clips", RADII[:1], clips_each=2)
    options = {"encoder": "pixels", "steps": 1}
    assert ifo.train(clips, CIRCLES, tmp_path / "auto", method="infogail", **options)["grouping"]["count"] == 1
    for modes in (2, 50):
        with pytest.raises(FootageError, match="at most 1 can be told apart"):
            ifo.train(clips, CIRCLES, tmp_path / "more", modes=modes, **options)


def test_a_timeline_ignores_a_blip_and_follows_a_change():
    evidence = -np.eye(2)[[1] * 10 + [0] * 2 + [1] * 10 + [0] * 10]
    assert timeline(evidence, switch_cost=3).tolist() == [0] * 22 + [1] * 10


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", [CIRCLES, "IfoPass-v0", "IfoBend-v0"])
def test_our_environments_pass_gymnasiums_checker(name):
    with gymnasium.make(f"ifo.envs:{name}") as env:
        check_env(env.unwrapped)
        env.reset(seed=0)
        crashed = any(env.step(np.array([0, 0.5], "f"))[2] for _ in range(50))
    assert crashed == (name != CIRCLES)  # straight on lies the other car, or the wall
