"""The push for a gait that travels."""

from types import SimpleNamespace

import numpy as np
import pytest
from conftest import task_named

from ifo.rewards.urging import Urged
from ifo.sim.pool import Pool
from ifo.sim.rollout import Rollout
from ifo.sim.skeleton import ROOT, X
from ifo.sim.viewing import Viewing


def urged(speeds, wanted=2, urging=1):
    """The rewards of robots that take one step at `speeds`, where the discriminator gives each 0.5."""
    shape, views = (1, len(speeds)), np.zeros((2, len(speeds), ROOT))
    views[1, :, X] = np.array(speeds) / 60
    discriminator = SimpleNamespace(score=lambda _: (np.full(shape, 0.5), np.zeros(shape)))
    rollout = Rollout(**dict.fromkeys(Rollout.__annotations__) | {"views": views, "ages": np.full(shape, 99)})
    return Urged(discriminator, urging, wanted, 1 / 60).score(rollout)[0][0]


@pytest.mark.parametrize("direction", [1, -1])
def test_a_step_earns_more_up_to_the_clips_speed_and_the_mean_stays(direction):
    rewards = back, still, slow, level, fast = urged(direction * np.array([-1, 0, 1, 2, 3]), wanted=2 * direction)
    assert back < still < slow < level == fast
    assert rewards.mean() == pytest.approx(0.5)


@pytest.mark.parametrize("case", [{"wanted": 1}, {"urging": 0}])
def test_the_discriminator_is_left_alone_at_full_speed_and_in_an_earlier_formats_run(case):
    assert urged([0, 2], **case) == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("robot", ["Hopper", "Walker2D", "HalfCheetah", "Ant"])
def test_only_the_upright_robots_topple(robot):
    with Pool(task_named(f"{robot}BulletEnv-v0"), Viewing("pose", lag=8), 2) as pool:
        assert pool.topples() == (robot in ("Hopper", "Walker2D"))
