"""What is learned comes from the video."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from conftest import PENDULUM, SAMPLES, task_named

import ifo
from ifo.policy import Policy
from ifo.rewards.discriminator import Discriminator
from ifo.rewards.task_reward import ConstantReward
from ifo.sim.episodes import Stage
from ifo.video.write import write_video

SWINGUP = "InvertedPendulumSwingupBulletEnv-v0"
SWINGUP_STEPS, SWINGUP_RETURN = 327_000, 700  # hanging scores -1,000, and the demonstrator 890


def test_swingup_is_learned_from_an_mp4_and_scores_the_same_in_the_stock_environment(tmp_path):
    run = ifo.train(SAMPLES / "swingup/episode_0.mp4", SWINGUP, tmp_path, steps=SWINGUP_STEPS)
    assert run["return"] > SWINGUP_RETURN
    assert run["imitation"]["pose_degrees"] < run["standing_still"]["pose_degrees"] / 5

    policy, total = ifo.load(run), 0
    with gymnasium.make(SWINGUP) as env:
        observation, _ = env.reset(seed=7)
        for _ in range(1000):
            observation, reward, *_ = env.step(policy.predict(observation, deterministic=True)[0])
            total += reward
    assert total == pytest.approx(ifo.eval(run, episodes=1, seed=7)["return"])


def test_it_is_not_learned_when_the_discriminators_reward_is_a_constant(tmp_path, monkeypatch):
    monkeypatch.setattr(Discriminator, "score", lambda _, rollout: ConstantReward().score(rollout))
    monkeypatch.setattr(Discriminator, "update", lambda *_: {})
    run = ifo.train(SAMPLES / "swingup/episode_0.mp4", SWINGUP, tmp_path, steps=SWINGUP_STEPS)
    assert run["return"] < SWINGUP_RETURN / 2
    assert not run["learned"]


def test_a_balanced_pole_teaches_balancing(tmp_path):
    run = ifo.train(SAMPLES / "pendulum/episode_0.mp4", PENDULUM, tmp_path, steps=65_000)
    assert run["lengths"] == [1000] * 5


def test_a_pole_left_to_fall_does_not(tmp_path):
    idle = Policy((np.zeros((5, 1)),), (np.zeros(1),), np.zeros(1), -np.ones(1), np.ones(1))
    with closing(Stage(task_named(PENDULUM), filmed=True)) as stage:
        write_video(
            tmp_path / "falls.mp4",
            (frame for seed in range(16) for frame in stage.film(idle, seed, 5, 30)),
            30,
        )
    run = ifo.train(tmp_path / "falls.mp4", PENDULUM, tmp_path / "run", steps=65_000)
    assert max(run["lengths"]) < 200
