"""Copies of an environment, shared out over all cores."""

from collections.abc import Callable
from itertools import chain
from typing import Self

import numpy as np
from joblib import cpu_count

from ifo.arrays import Array
from ifo.errors import IfoError
from ifo.policy import Policy
from ifo.sim.rehearsal import Rehearsal
from ifo.sim.rollout import Collector, Episodes, Rollout
from ifo.sim.skeleton import PITCH
from ifo.sim.task import Task
from ifo.sim.viewing import Viewing
from ifo.sim.workers import Workers

MIN_ENVIRONMENTS_PER_WORKER = 2
VIEWS_BETWEEN_CHECKS = 50  # of whether another worker's robot has fallen, where one fall ends all episodes


class Pool:
    """Starts in the background: the constructor returns before the workers are ready."""

    def __init__(self, task: Task, viewing: Viewing, environments: int) -> None:
        workers = max(1, min(cpu_count(), environments // MIN_ENVIRONMENTS_PER_WORKER))
        shares = np.array_split(np.arange(workers if task.one_per_process else environments), workers)
        self.task, self.viewing = task, viewing
        self.sizes = [len(share) for share in shares]
        self.workers = Workers(Collector, [(task, size, 0, viewing) for size in self.sizes])
        self._rewards: tuple[Array, ...] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()

    def begin(self, episodes: Episodes, seed: int) -> None:
        """Fresh episodes. It comes before any rollout."""
        seeds = np.random.SeedSequence(seed).generate_state(len(self.sizes))
        self.workers.ask(Collector.begin, [(episodes, int(worker_seed)) for worker_seed in seeds])

    def start_rollout(self, policy: Policy, steps: int) -> None:
        """Start collecting about `steps` steps in all, after any rollouts that are under way."""
        stride = self.viewing.stride
        each = max(1, round(steps / sum(self.sizes) / stride)) * stride
        self.workers.post(Collector.collect, [(policy, each)] * len(self.sizes))

    def finish_rollout(self) -> Rollout:
        """The earliest one that is under way."""
        parts, self._rewards = zip(*self.workers.replies(), strict=True)
        return Rollout.join(list(parts))

    def true_rewards(self) -> Array:
        """[T, N] for the last finished rollout. Only a pool that was opened to train an expert has them."""
        if self.viewing.kind != "reward":
            raise IfoError("Imitation may not see the environment's reward.")
        return np.concatenate(self._rewards, axis=1)

    def rehearse(
        self, policy: Policy | None, episodes: int, until_a_fall: bool = False, steps: int | None = None
    ) -> list[Rehearsal]:
        """That many episodes in each of the policy's modes, or the first `steps` of each."""
        length = steps or self.task.episode_steps
        modes = np.tile(np.arange(policy.context.modes if policy else 1), episodes)
        rehearsals: list[Rehearsal] = []
        for first in range(0, len(modes), sum(self.sizes)):
            rehearsals += self._rehearse_together(policy, modes[first : first + sum(self.sizes)], length, until_a_fall)
            if until_a_fall and any(rehearsal.terminated for rehearsal in rehearsals):
                break
        return rehearsals

    def _rehearse_together(
        self, policy: Policy | None, modes: Array, length: int, until_a_fall: bool
    ) -> list[Rehearsal]:
        shares = self._shared_out(modes)
        self.workers.start(Collector.start_rehearsal, [(policy, share) for share in shares])
        part = VIEWS_BETWEEN_CHECKS * self.viewing.stride if until_a_fall else length
        for done in range(0, length, part):
            if any(self.workers.ask(Collector.rehearse, [(min(part, length - done), until_a_fall)] * len(shares))):
                break
        return list(chain(*self.workers.ask(Collector.rehearsals, [()] * len(shares))))

    def film(self, policy: Policy, seconds: float, fps: float) -> Callable[[], list[list[Array]]]:
        """Start filming each of the policy's modes, as the pool's last job. The result waits for their frames."""
        shares = self._shared_out(np.arange(policy.context.modes))
        self.workers.start(Collector.film, [([*map(policy.in_mode, share)], seconds, fps) for share in shares])
        return lambda: list(chain(*self.workers.replies()))

    def terminal(self, poses: Array) -> Array:
        return np.concatenate(self.workers.ask(Collector.terminal, [(share,) for share in self._shared_out(poses)]))

    def topples(self) -> bool:
        """Whether tipping over ends an episode."""
        pose = self.task.robot()[1].rest.copy()
        pose[PITCH] += np.pi / 2
        return bool(self.terminal(pose[None])[0])

    def _shared_out(self, rows: Array) -> list[Array]:
        return np.array_split(rows, min(len(rows), len(self.sizes)))
