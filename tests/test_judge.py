"""The audition of a promising policy."""

from itertools import count

import numpy as np
import pytest
from conftest import HOPPER, task_named

import ifo
from ifo.embed.demonstration import Demonstration, Stretch
from ifo.embed.pose.space import PoseSpace
from ifo.learn.judge import Judge
from ifo.learn.standing import Standing
from ifo.sim.pool import Pool
from ifo.sim.rollout import Episodes
from ifo.sim.viewing import Viewing
from pipelines.samples import DEMONSTRATORS


@pytest.mark.parametrize("stumbles", [False, True])
def test_a_gait_that_falls_in_one_start_of_forty_is_not_learned(monkeypatch, stumbles):
    task, policy = task_named(HOPPER), ifo.load(DEMONSTRATORS / "hopper")
    with Pool(task, Viewing("pose", lag=8), 8) as pool:
        pool.begin(Episodes(1000), seed=0)
        space = PoseSpace(task.skeleton, task.skeleton.movable)
        stretches = [Stretch(space.embed(own.views)) for own in pool.rehearse(policy, 2)]
        judge = Judge(pool, Demonstration(space, stretches, 8, task.step_seconds, falls_are_failures=True))
        rehearse, numbers, lengths = pool.rehearse, count(1), []

        def unlucky(*arguments):
            played = rehearse(*arguments)
            lengths.extend(len(own.actions) for own in played)
            return [own._replace(terminated=stumbles and next(numbers) == 40) for own in played]

        monkeypatch.setattr(pool, "rehearse", unlucky)
        verdict = judge(policy, np.inf, wary=False)
    assert verdict["close"] and verdict["learned"] != stumbles
    standing = Standing()
    standing.record(verdict)
    assert standing.slips == 0  # a fall at the start is no reason for a longer horizon
    assert sum(lengths) < 20_000
