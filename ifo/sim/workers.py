"""Worker processes, each of which holds one object and runs its methods on request.

They are plain subprocesses. `multiprocessing` would either fork a process that holds torch's threads, or
import the user's script again and so demand a `__main__` guard.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import cloudpickle

from ifo.errors import IfoError

SINGLE_THREADED = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class Workers:
    """They start in the background: the constructor returns before they are ready."""

    def __init__(self, make: Callable[..., object], arguments: Sequence[tuple]) -> None:
        """A process for each tuple of `arguments`, which it calls `make` with."""
        command = [sys.executable, "-P", "-m", "ifo.sim.serving"]
        self.processes = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | SINGLE_THREADED)
            for _ in arguments
        ]
        for process in self.processes:
            _send(process, sys.path)
        self.asked: deque[list[subprocess.Popen[bytes]]] = deque()  # for each open request, who owes a reply
        self.post(make, arguments)

    def close(self) -> None:
        for process in self.processes:
            process.kill()
            with suppress(OSError, ValueError):
                process.communicate()

    def post(self, method: Callable[..., object], arguments: Sequence[tuple]) -> None:
        """Have as many workers as there are `arguments` call a method of their object, after any open requests."""
        self.asked.append(self.processes[: len(arguments)])
        for process, own in zip(self.processes, arguments, strict=False):
            _send(process, (method, own))

    def replies(self) -> list[Any]:
        """To the earliest open request."""
        return [_receive(process) for process in self.asked.popleft()]

    def start(self, method: Callable[..., object], arguments: Sequence[tuple]) -> None:
        """Post, and drop the replies to earlier requests."""
        while self.asked:
            self.replies()
        self.post(method, arguments)

    def ask(self, method: Callable[..., object], arguments: Sequence[tuple]) -> list[Any]:
        self.start(method, arguments)
        return self.replies()


def _send(process: subprocess.Popen[bytes], message: object) -> None:
    assert process.stdin
    try:
        cloudpickle.dump(message, process.stdin)  # it can carry an environment defined in the user's script
        process.stdin.flush()
    except OSError as error:
        raise _died(process) from error


def _receive(process: subprocess.Popen[bytes]) -> Any:
    assert process.stdout
    try:
        result, failure = pickle.load(process.stdout)
    except (EOFError, pickle.UnpicklingError) as error:
        raise _died(process) from error
    if failure:
        raise IfoError(f"The environment failed in a worker process:\n{failure}")
    return result


def _died(process: subprocess.Popen[bytes]) -> IfoError:
    return IfoError(f"A simulation worker died (exit status {process.wait()}). Run the same command to resume.")
