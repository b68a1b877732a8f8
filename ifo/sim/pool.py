"""Copies of an environment, shared out over all cores."""

from collections.abc import Callable
from itertools import chain
from typing import Self

import numpy as np
from joblib import cpu_count

from ifo.arrays import Array
from ifo.errors import IfoError
from ifo.policy import Policy
from ifo.sim.rollout import Collector, Episodes, Rehearsal, Rollout, Viewing
from ifo.sim.task import Task
from ifo.sim.workers import Workers

MIN_ENVIRONMENTS_PER_WORKER = 2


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

    def rehearse(self, policy: Policy | None, episodes: int, until_a_fall: bool = False) -> list[Rehearsal]:
        """That many episodes in each of the policy's modes."""
        modes = np.tile(np.arange(policy.context.modes if policy else 1), episodes)
        shares = np.array_split(modes, min(len(modes), len(self.sizes)))
        return list(chain(*self.workers.ask(Collector.rehearse, [(policy, share, until_a_fall) for share in shares])))

    def film(self, policy: Policy, seconds: float, fps: float) -> Callable[[], list[list[Array]]]:
        """Start filming each of the policy's modes, as the pool's last job. The result waits for their frames."""
        shares = np.array_split(np.arange(policy.context.modes), min(policy.context.modes, len(self.sizes)))
        self.workers.start(Collector.film, [([*map(policy.in_mode, share)], seconds, fps) for share in shares])
        return lambda: list(chain(*self.workers.replies()))

    def terminal(self, poses: Array) -> Array:
        parts = np.array_split(poses, min(len(poses), len(self.sizes)))
        return np.concatenate(self.workers.ask(Collector.terminal, [(part,) for part in parts]))
