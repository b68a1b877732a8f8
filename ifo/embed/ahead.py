"""Stages of a stream on cores of their own."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor


def ahead[Item](items: Iterable[Item], count: int = 1) -> Generator[Item]:
    """Up to `count` items are made in another thread while the one before them is used. None may be None."""
    remaining = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, remaining, None) for _ in range(count))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, remaining, None))
            yield item
