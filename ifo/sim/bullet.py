"""PyBullet, imported and called without its chatter on the terminal."""

import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

MAX_CLIENTS = 1024  # PyBullet's MAX_PHYSICS_CLIENTS


@contextmanager
def quiet() -> Iterator[None]:
    """Discard what C code prints to file descriptors 1 and 2, which Python's redirects cannot reach."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with open(os.devnull, "w") as nowhere:
        for descriptor in saved:
            os.dup2(nowhere.fileno(), descriptor)
    try:
        yield
    finally:
        ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


with quiet():
    import pybullet
    import pybullet_envs_gymnasium  # noqa: F401  (registers the stock environments)

bullet: Any = pybullet


def set_up_world(client: int, step_seconds: float, substeps: int, solver_iterations: int) -> None:
    bullet.setGravity(0, 0, -9.8, client)
    bullet.setPhysicsEngineParameter(
        fixedTimeStep=step_seconds,
        numSubSteps=substeps,
        numSolverIterations=solver_iterations,
        deterministicOverlappingPairs=1,
        physicsClientId=client,
    )


@contextmanager
def clients_held() -> Iterator[None]:
    """No garbage collection, which would disconnect a forgotten environment and free its number for a new one."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def connected_clients() -> set[int]:
    return {client for client in range(MAX_CLIENTS) if bullet.isConnected(client)}
