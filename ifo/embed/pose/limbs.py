"""Keep track of which limb is which, where they look alike."""

import numpy as np

from ifo.arrays import Array
from ifo.sim.skeleton import Skeleton
from ifo.sim.symmetry import symmetries

BEAM = 16
# Weights on the last three frames, latest first: a fitted line, or at low frame rates a damped step.
FAST_PREDICTOR, SLOW_PREDICTOR = (4 / 3, 1 / 3, -2 / 3), (1.5, -0.5, 0)


def consistent_limbs(skeleton: Skeleton, poses: Array, seconds: Array) -> Array:
    """Relabel each frame so that every limb carries on from where it was, and as it was moving.

    At the frame where two legs cross, bouncing off each other looks as good as passing. Only the frames after
    it tell, so a beam search keeps both readings open.
    """
    count = len(symmetries(skeleton))
    if count == 1:
        return poses
    options = np.array([symmetry.apply(poses) for symmetry in symmetries(skeleton)])
    shapes = np.array([skeleton.points(option) - poses[:, None, :3] for option in options]).reshape(
        count, len(poses), -1
    )
    predictor = np.array(FAST_PREDICTOR if np.median(np.diff(seconds)) < 0.055 else SLOW_PREDICTOR)
    paths, costs = np.zeros((1, 1), dtype=int), np.zeros(1)
    for frame in range(1, len(poses)):
        recent = np.maximum(frame - np.arange(1, 4), 0)
        expected = predictor @ shapes[paths[:, recent], recent]
        totals = costs[:, None] + np.square(shapes[:, frame] - expected[:, None]).sum(-1)
        path, label = np.divmod(np.argsort(totals, axis=None)[:BEAM], count)
        paths, costs = np.column_stack([paths[path], label]), totals[path, label]
        # Paths that end alike have the same future, so only the best of them stays.
        distinct = np.sort(np.unique(paths[:, -3:] @ count ** np.arange(min(3, frame + 1)), return_index=True)[1])
        paths, costs = paths[distinct], costs[distinct]
    return options[paths[0], np.arange(len(poses))]
