"""Which processor does what."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ifo.errors import IfoError


def encoder_device(name: str) -> torch.device:
    """`auto` takes a CUDA GPU if there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.ones(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise IfoError(f"Cannot use --device {name}: {str(error).splitlines()[0]}") from error


def learner_device(name: str) -> torch.device:
    """`auto` stays on the CPU: updates of networks this small are all launch overhead on a GPU."""
    return encoder_device("cpu" if name == "auto" else name)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, threads: int = 1) -> Iterator[None]:
    """Repeatable torch, with the caller's own random state put back afterwards.

    One thread is the default because the workers have the cores, and small networks gain nothing from more.
    """
    with torch.random.fork_rng([]), torch_threads(threads):
        torch.manual_seed(seed)
        yield
