"""Extra rewards that give sample experts their gaits. Each maps stock observations [..., O] to rewards [...]."""

import numpy as np

from ifo.arrays import Array


def hurry(observations: Array) -> Array:
    """Pays for the first m/s. It draws a walker out of standing still, which the stock reward pays well for."""
    return np.minimum(observations[..., 3] / 0.3, 1) - np.abs(observations[..., 7])


def backward(observations: Array) -> Array:
    return -2 * observations[..., 3] / 0.3


def crouching(observations: Array) -> Array:
    """Hopper's knee held about 55° from straight."""
    return -np.minimum(1.0, 1.6 * np.abs(observations[..., 10] - 0.27))
