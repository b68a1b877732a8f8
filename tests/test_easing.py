"""The second try at a gait that is beyond the robot."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import HOPPER, SAMPLES, task_named

import ifo
from ifo import methods
from ifo.config import tuning
from ifo.embed.demonstration import Demonstration, Stretch
from ifo.embed.pose.easing import OutlineSpace, eased
from ifo.embed.pose.space import PoseSpace
from ifo.learn.judge import cruising_speed, speed_under_way
from ifo.learn.standing import Standing
from ifo.policy import Policy
from ifo.rewards.travel import Swings, Travelling
from ifo.run import Run
from ifo.sim.harness import Harness
from ifo.sim.rollout import Collector, Episodes, Rollout
from ifo.sim.skeleton import PITCH, ROOT, X, Z
from ifo.sim.viewing import Viewing

WALKER = "Walker2DBulletEnv-v0"
ROUND, KNEE = 16 * 256, ROOT + 1


def test_a_harness_tows_the_robot_but_never_in_a_rehearsal():
    task = task_named(WALKER)
    limp = Policy((np.zeros((22, 6)),), (np.zeros(6),), np.full(6, -9.0), -np.ones(6), np.ones(6))
    rehearsed, metres = [], []
    for harness in (None, Harness(speed=1)):
        collector = Collector(task, 2, 0, Viewing("pose", lag=8))
        collector.begin(Episodes(1000, harness=harness), seed=0)
        metres.append(collector.collect(limp, 12)[0].views[-1, :, X].mean())
        collector.begin(Episodes(1000, harness=harness), seed=0)
        collector.start_rehearsal(limp, np.zeros(1, int))
        collector.rehearse(task.episode_steps, until_a_fall=False)
        rehearsed.append(collector.rehearsals()[0].views)
    assert metres[1] > metres[0] + 0.02
    assert rehearsed[1] == pytest.approx(rehearsed[0], abs=1e-3)


def kicking(skeleton):
    """Two seconds at 3 m/s, with one knee swinging."""
    seconds, poses = np.arange(120) / 60, np.tile(skeleton.rest, (120, 1))
    poses[:, X], poses[:, KNEE] = 3 * seconds, np.sin(6 * seconds) / 2 - 0.8
    return Demonstration(PoseSpace(skeleton, skeleton.movable), [Stretch(poses)], 8, 1 / 60)


def test_an_eased_gait_keeps_its_outline_with_either_leg_and_loses_its_haste():
    skeleton = task_named(WALKER).skeleton
    shown = kicking(skeleton)
    gentle = eased(shown, skeleton, 1 / 3)
    assert cruising_speed(gentle) == pytest.approx(1)
    right, left = gentle.tracks
    assert right[:, ROOT:] == pytest.approx(shown.tracks[0][:, ROOT:])
    assert left[:, KNEE + 3] == pytest.approx(right[:, KNEE]) and np.ptp(left[:, KNEE]) == 0


def test_outlines_differ_by_how_far_the_limbs_move_and_not_by_where_the_body_is():
    skeleton = task_named(WALKER).skeleton
    outlines = OutlineSpace(skeleton, skeleton.movable).outlines
    changed = skeleton.rest - 0.3 * np.eye(len(skeleton.rest))
    gaps = np.abs(outlines(changed) - outlines(skeleton.rest)).max(1)
    assert gaps[[X, Z]] == pytest.approx(0) and gaps[KNEE] > 2 * gaps[KNEE + 1] > 0


def travel_rewards(poses, rollouts=0, logits=(0, 0, 0, 0), falling=False):
    """For four robots that go from rest to `poses` in one step, at the wanted speed."""
    skeleton = task_named(WALKER).skeleton
    views, paired = np.array([np.tile(skeleton.rest, (4, 1)), poses]), np.ones((1, 4), bool)
    views[1, :, X] = views[0, :, X] + 0.02
    style = SimpleNamespace(logits=lambda _: (torch.tensor(logits).float(), paired), rollouts=np.array(rollouts))
    reward = Travelling(style, Swings(kicking(skeleton), skeleton), 0.02, np.array([0, 0.3]), harnessed_steps=4)
    known = {"views": views, "paired": paired, "ages": np.full((1, 4), 9), "terminated": paired * falling}
    return reward.score(Rollout(**dict.fromkeys(Rollout.__annotations__) | known))[0][0]


def test_travel_pays_less_the_further_the_body_tilts_from_the_clips():
    poses = np.tile(task_named(WALKER).skeleton.rest, (4, 1))
    poses[:, PITCH] = 0, 0.3, -0.1, 0.5
    upright, leaning, back, beyond = travel_rewards(poses, rollouts=9)
    assert upright == pytest.approx(leaning) and upright - beyond == pytest.approx(2 * (upright - back))
    assert back < upright


def test_travel_pays_for_the_clips_swings_and_for_their_outline_once_free_and_steady():
    poses = np.tile(task_named(WALKER).skeleton.rest, (4, 1))
    poses[:, KNEE] -= 0, 0.2, 0.5, 1
    poses[0, KNEE - 1] -= 1  # a thigh, which the clip does not swing
    still, some, wide, wider = travel_rewards(poses, logits=(3, 2, 1, 0))
    assert 0 < 2 * still < some < wide == pytest.approx(wider)
    assert (np.diff(travel_rewards(poses, rollouts=9, logits=(3, 2, 1, 0))) < 0).all()
    assert travel_rewards(poses, 9, (3, 2, 1, 0), falling=True) == pytest.approx([still, some, wide, wider])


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


def train_impatiently(run, rounds, monkeypatch):
    def impatient(step_seconds):
        learning, imitation = tuning(step_seconds)
        return replace(learning, rollout_steps=256), replace(imitation, first_try=0.001)

    monkeypatch.setattr(methods, "tuning", impatient)
    monkeypatch.setattr("ifo.evaluation.SUMMARY_EPISODES", 1)
    return ifo.train(SAMPLES / "hopper/episode_0.mp4", HOPPER, run, trim=(3, 6), steps=rounds * ROUND)


def test_a_second_try_begins_by_itself_and_resumes(tmp_path, monkeypatch, capsys):
    for rounds, restarts in ((2, 1), (3, 0)):
        run = train_impatiently(tmp_path, rounds, monkeypatch)
        assert capsys.readouterr().err.count("harness") == restarts and not run["learned"]
    arrays, standing = Run(tmp_path).checkpoint()
    assert standing["restart_steps"] == ROUND
    assert arrays["outline/weights/rollouts"] == 32


def test_a_second_try_of_format_5_goes_on_with_its_own_learner(tmp_path, monkeypatch):
    run = shutil.copytree(stored := SAMPLES.parent / "tests/data/second_try_format_5", tmp_path / "run")
    train_impatiently(run, 3, monkeypatch)
    arrays, standing = Run(run).checkpoint()
    assert Run(run).metrics()[:32] == Run(stored).metrics() and standing["restart_steps"] == ROUND
    assert arrays["outline/weights/rollouts"] == 32 and arrays["learner/weights/critic.count"] == 2 * ROUND
