"""Extra rewards that give sample experts their gaits. Each maps observations [..., O] to rewards [...]."""

import numpy as np

from ifo.arrays import Array

HEIGHT, SPEED, PITCH = 0, 3, 7  # places in a stock walker's observation


def _paced(speed: Array, target: float) -> Array:
    """Trades the stock reward for progress, which diving earns too, for one that peaks at `target` m/s."""
    return 2 * np.maximum(1 - np.abs(speed / target - 1), -0.2) - speed


def _tilt(observations: Array) -> Array:
    return 3 * np.maximum(np.abs(observations[..., PITCH]) - 0.2, 0)


def forward(observations: Array) -> Array:
    """Draws a robot out of standing still, which the stock reward pays well for."""
    return _paced(observations[..., SPEED] / 0.3, 1.3)


def backward(observations: Array) -> Array:
    return _paced(observations[..., SPEED] / 0.3, -0.8) + 4 * np.minimum(observations[..., HEIGHT] + 0.1, 0)


def level(observations: Array) -> Array:
    """Forward with the back near level. Left alone, HalfCheetah slides along on its head."""
    return forward(observations) - _tilt(observations)


def level_backward(observations: Array) -> Array:
    return _paced(observations[..., SPEED] / 0.3, -1.0) - _tilt(observations)


def scampering(observations: Array) -> Array:
    """For docs/examples/scamper.urdf, which observes its height first and its speed seventh: not on its knees."""
    return _paced(observations[..., 6], 1.2) + 6 * np.minimum(observations[..., 0] - 0.33, 0)
