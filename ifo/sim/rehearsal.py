"""Whole episodes without noise, by which a policy is judged."""

from typing import NamedTuple

import numpy as np

from ifo.arrays import Array
from ifo.policy import Policy
from ifo.sim.viewing import Viewing
from ifo.sim.walkers import AnyBatch


class Rehearsal(NamedTuple):
    """One deterministic episode from the stock start."""

    mode: int
    views: Array  # [steps / stride, ...]
    actions: Array  # [steps, ...]
    terminated: bool


class Rehearsing:
    """An episode in each of `modes`, played side by side and a part at a time. Without a policy they are idle."""

    def __init__(self, batch: AnyBatch, viewing: Viewing, policy: Policy | None, modes: Array) -> None:
        self.batch, self.viewing, self.policy, self.modes = batch, viewing, policy, modes
        self.observations = np.array([batch.reset(index) for index in range(len(modes))], dtype=np.float32)
        self.idle = np.array([batch.task.idle_action] * len(modes))
        self.glances: list[Array] = []
        self.actions: list[Array] = []
        self.endings: dict[int, tuple[int, bool]] = {}  # of the copies whose episode is over: its steps, and if it fell
        self.just_ended: list[int] = []
        self.fell = False

    def play(self, steps: int, until_a_fall: bool) -> None:
        batch, policy, modes = self.batch, self.policy, self.modes
        for age in range(len(self.actions), min(len(self.actions) + steps, batch.task.episode_steps)):
            if self.glances and (len(self.endings) == len(modes) or (until_a_fall and self.fell)):
                return
            for index in self.just_ended:  # an environment need not survive a step past its end
                self.observations[index] = batch.reset(index)
            action = self.idle
            if policy:
                action = policy.to_action(policy.choose(policy.context.inputs(self.observations, modes, age), None))
            self.observations, terminated, truncated = batch.step(action)
            self.actions.append(action)
            if (age + 1) % self.viewing.stride == 0:
                self.glances.append(self.viewing.glance(batch, len(modes)))
            self.just_ended = (terminated | truncated).nonzero()[0].tolist()
            for index in self.just_ended:
                self.fell |= self.endings.setdefault(index, (age + 1, bool(terminated[index])))[1]

    def rehearsals(self) -> list[Rehearsal]:
        """As far as they have been played."""
        views, actions = self.viewing.views(self.batch, self.glances), np.array(self.actions)
        endings = (self.endings.get(index, (len(actions), False)) for index in range(len(self.modes)))
        return [
            Rehearsal(int(mode), views[: max(steps // self.viewing.stride, 1), index], actions[:steps, index], fell)
            for index, (mode, (steps, fell)) in enumerate(zip(self.modes, endings, strict=True))
        ]
