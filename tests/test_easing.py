"""The second try at a gait that is beyond the robot."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import HOPPER, SAMPLES, task_named

import ifo
from ifo import methods
from ifo.config import tuning
from ifo.embed.demonstration import Demonstration, Stretch
from ifo.embed.pose.easing import eased
from ifo.embed.pose.space import PoseSpace
from ifo.learn.judge import cruising_speed, speed_under_way
from ifo.learn.standing import Standing
from ifo.policy import Policy
from ifo.rewards.travel import Travelling
from ifo.run import Run
from ifo.sim.harness import Harness
from ifo.sim.rollout import Collector, Episodes
from ifo.sim.skeleton import PITCH, ROOT, X, Z
from ifo.sim.viewing import Viewing

WALKER = "Walker2DBulletEnv-v0"
ROUND = 16 * 256


def test_a_harness_tows_the_robot_but_never_in_a_rehearsal():
    task = task_named(WALKER)
    limp = Policy((np.zeros((22, 6)),), (np.zeros(6),), np.full(6, -9.0), -np.ones(6), np.ones(6))
    rehearsed, metres = [], []
    for harness in (None, Harness(speed=1, pitch=0)):
        collector = Collector(task, 2, 0, Viewing("pose", lag=8))
        collector.begin(Episodes(1000, harness=harness), seed=0)
        metres.append(collector.collect(limp, 12)[0].views[-1, :, X].mean())
        collector.begin(Episodes(1000, harness=harness), seed=0)
        collector.start_rehearsal(limp, np.zeros(1, int))
        collector.rehearse(task.episode_steps, until_a_fall=False)
        rehearsed.append(collector.rehearsals()[0].views)
    assert metres[1] > metres[0] + 0.02
    assert rehearsed[1] == pytest.approx(rehearsed[0], abs=1e-3)


def test_an_eased_gait_keeps_its_rhythm_and_loses_its_lean_flight_and_haste():
    skeleton, seconds = task_named(WALKER).skeleton, np.arange(120) / 60
    poses = np.zeros((120, len(skeleton.names)))
    poses[:, X], poses[:, Z], poses[:, PITCH], poses[:, ROOT + 1] = 3 * seconds, 2, 0.4, np.sin(6 * seconds) / 2 - 0.8
    shown = Demonstration(PoseSpace(skeleton, skeleton.movable), [Stretch(poses)], 8, 1 / 60)
    (gentle,) = eased(shown, skeleton, 1 / 3).tracks
    assert gentle[:, X] == pytest.approx(seconds)
    assert gentle[:, ROOT + 1] == pytest.approx(poses[:, ROOT + 1])
    assert skeleton.clearance(gentle).min(1) == pytest.approx(0)
    assert (gentle[:, PITCH] < 0.35).all() and (gentle[:, ROOT] < -0.05).all()


def test_travel_pays_less_the_further_the_body_tilts_from_the_clips():
    views = np.zeros((3, 4, ROOT))
    views[..., X], views[..., PITCH] = 0.02 * np.arange(3)[:, None], [0.1, 0.3, -0.4, 0.8]
    style = SimpleNamespace(score=lambda _: (np.ones((2, 4)), None), rollouts=np.array(0))
    reward = Travelling(style, stride=0.02, tilts=np.array([0.1, 0.3]), harnessed_steps=100)
    rewards, _ = reward.score(SimpleNamespace(views=views, ages=np.full((2, 4), 9)))
    assert rewards[0, 0] > 0 and rewards[0] / rewards[0, 0] == pytest.approx([1, 1, 0.5, 0.5])


def test_a_standing_start_does_not_lower_the_judged_speed_but_a_stall_does():
    skeleton = task_named(WALKER).skeleton
    poses = np.zeros((480, len(skeleton.names)))
    poses[:, X] = 2 * np.maximum(np.arange(480) / 60 - 1, 0)
    shown = Demonstration(PoseSpace(skeleton, skeleton.movable), [Stretch(poses)], 8, 1 / 60)
    assert cruising_speed(shown) == pytest.approx(2) == speed_under_way([poses], 1 / 60)
    assert speed_under_way([poses, poses, poses, 0 * poses], 1 / 60) == pytest.approx(1.5)
    assert speed_under_way([poses[:1]], 1 / 60) == 0


@pytest.mark.parametrize(("speed_ratio", "falls", "travelled"), [(0.05, 0, False), (0.9, 1, False), (0.5, 0.4, True)])
def test_neither_standing_nor_diving_counts_as_travel(speed_ratio, falls, travelled):
    standing = Standing()
    standing.record({"cost": 1, "speed_ratio": speed_ratio, "falls": falls})
    assert standing.travelled == travelled


def test_a_second_try_begins_by_itself_and_resumes(tmp_path, monkeypatch, capsys):
    def impatient(step_seconds):
        learning, imitation = tuning(step_seconds)
        return replace(learning, rollout_steps=256), replace(imitation, first_try=0.001)

    monkeypatch.setattr(methods, "tuning", impatient)
    monkeypatch.setattr("ifo.evaluation.SUMMARY_EPISODES", 1)
    for rounds, restarts in ((2, 1), (3, 0)):
        run = ifo.train(SAMPLES / "hopper/episode_0.mp4", HOPPER, tmp_path, trim=(3, 6), steps=rounds * ROUND)
        assert capsys.readouterr().err.count("harness") == restarts and not run["learned"]
    arrays, standing = Run(tmp_path).checkpoint()
    assert standing["restart_steps"] == ROUND
    assert [array.item() for name, array in arrays.items() if name.endswith("rollouts")] == [32, 32]
