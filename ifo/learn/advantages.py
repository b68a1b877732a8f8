"""Generalised advantage estimation (Schulman et al. 2016)."""

import numpy as np

from ifo.arrays import Array


def advantages(rewards: Array, values: Array, next_values: Array, ended: Array, discount: float, trace: float) -> Array:
    """All arrays are [T, N].

    `next_values` is the worth of what follows each step within its own episode: at a time limit, the value
    of the last observation and not of the one after the reset.
    """
    errors = rewards + discount * next_values - values
    result = np.empty_like(errors)
    ahead = np.zeros_like(errors[0])
    for step in reversed(range(len(errors))):
        result[step] = ahead = errors[step] + discount * trace * ahead * ~ended[step]
    return result
