"""Worker processes that simulate on all cores.

They are plain subprocesses. `multiprocessing` would either fork a process that holds torch's threads, or
import the user's script again and so demand a `__main__` guard.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from contextlib import suppress
from itertools import chain
from typing import Any, Self

import cloudpickle
import numpy as np
from joblib import cpu_count

from ifo.arrays import Array
from ifo.errors import IfoError
from ifo.policy import Policy
from ifo.sim.rollout import Episodes, Rehearsal, Rollout, Viewing
from ifo.sim.task import Task

MIN_ENVIRONMENTS_PER_WORKER = 2
SINGLE_THREADED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class Pool:
    """Starts in the background: the constructor returns before the workers are ready."""

    def __init__(self, task: Task, viewing: Viewing, environments: int) -> None:
        workers = max(1, min(cpu_count(), environments // MIN_ENVIRONMENTS_PER_WORKER))
        shares = np.array_split(np.arange(workers if task.one_per_process else environments), workers)
        self.task, self.viewing = task, viewing
        self.sizes = [len(share) for share in shares]
        command = [sys.executable, "-P", "-m", "ifo.sim.worker"]
        self.workers = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | SINGLE_THREADED)
            for _ in shares
        ]
        for worker, size in zip(self.workers, self.sizes, strict=True):
            _send(worker, sys.path)
            _send(worker, ("start", (task, size, 0, viewing)))
        self.asked = deque([self.workers])  # for each request that is still open, who owes a reply
        self._rewards: tuple[Array, ...] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.kill()
            with suppress(OSError, ValueError):
                worker.communicate()

    def begin(self, episodes: Episodes, seed: int) -> None:
        """Fresh episodes. It comes before any rollout."""
        seeds = np.random.SeedSequence(seed).generate_state(len(self.workers))
        self._ask("begin", [(episodes, int(worker_seed)) for worker_seed in seeds])

    def start_rollout(self, policy: Policy, steps: int) -> None:
        """Start collecting about `steps` steps in all, after any rollouts that are under way."""
        stride = self.viewing.stride
        each = max(1, round(steps / sum(self.sizes) / stride)) * stride
        self._post("collect", [(policy, each)] * len(self.workers))

    def finish_rollout(self) -> Rollout:
        """The earliest one that is under way."""
        parts, self._rewards = zip(*self._replies(), strict=True)
        return Rollout.join(list(parts))

    def true_rewards(self) -> Array:
        """[T, N] for the last finished rollout. Only a pool that was opened to train an expert has them."""
        if self.viewing.kind != "reward":
            raise IfoError("Imitation may not see the environment's reward.")
        return np.concatenate(self._rewards, axis=1)

    def rehearse(self, policy: Policy | None, episodes: int, until_a_fall: bool = False) -> list[Rehearsal]:
        """That many episodes in each of the policy's modes."""
        modes = np.tile(np.arange(policy.context.modes if policy else 1), episodes)
        shares = np.array_split(modes, min(len(modes), len(self.workers)))
        return list(chain(*self._ask("rehearse", [(policy, share, until_a_fall) for share in shares])))

    def terminal(self, poses: Array) -> Array:
        parts = np.array_split(poses, min(len(poses), len(self.workers)))
        return np.concatenate(self._ask("terminal", [(part,) for part in parts]))

    def _ask(self, method: str, arguments: list[Any]) -> list[Any]:
        while self.asked:
            self._replies()
        self._post(method, arguments)
        return self._replies()

    def _post(self, method: str, arguments: list[Any]) -> None:
        self.asked.append(self.workers[: len(arguments)])
        for worker, own in zip(self.workers, arguments, strict=False):
            _send(worker, (method, own))

    def _replies(self) -> list[Any]:
        return [_receive(worker) for worker in self.asked.popleft()]


def _send(worker: subprocess.Popen[bytes], message: object) -> None:
    assert worker.stdin
    try:
        cloudpickle.dump(message, worker.stdin)  # it can carry an environment defined in the user's script
        worker.stdin.flush()
    except OSError as error:
        raise _died(worker) from error


def _receive(worker: subprocess.Popen[bytes]) -> Any:
    assert worker.stdout
    try:
        result, failure = pickle.load(worker.stdout)
    except (EOFError, pickle.UnpicklingError) as error:
        raise _died(worker) from error
    if failure:
        raise IfoError(f"The environment failed in a worker process:\n{failure}")
    return result


def _died(worker: subprocess.Popen[bytes]) -> IfoError:
    return IfoError(f"A simulation worker died (exit status {worker.wait()}). Run the same command to resume.")
