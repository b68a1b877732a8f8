"""Limbs through time: which is which where they look alike, and where one is misread for a moment."""

import numpy as np
from scipy import ndimage

from ifo.arrays import Array
from ifo.sim.skeleton import ROOT, YAW, Skeleton
from ifo.sim.symmetry import symmetries

BEAM = 16
# Weights on the last three frames, latest first: a fitted line, or at low frame rates a damped step.
FAST_PREDICTOR, SLOW_PREDICTOR = (4 / 3, 1 / 3, -2 / 3), (1.5, -0.5, 0)
FAST_FRAMES = 0.055  # seconds apart
HEADING_FRAMES = 10  # a body that can turn is held to these as well, or two misread frames could turn it by a leg
FLICK_FRAMES, FLICK_RADIANS = 5, 0.35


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
    predictor = np.array(FAST_PREDICTOR if np.median(np.diff(seconds)) < FAST_FRAMES else SLOW_PREDICTOR)
    paths, costs = np.zeros((1, 1), dtype=int), np.zeros(1)
    for frame in range(1, len(poses)):
        recent = np.maximum(frame - np.arange(1, 4), 0)
        expected = predictor @ shapes[paths[:, recent], recent]
        if skeleton.movable[YAW]:
            earlier = np.arange(max(frame - HEADING_FRAMES, 0), frame)
            expected = (expected + 2 * shapes[paths[:, earlier], earlier].mean(1)) / 3
        totals = costs[:, None] + np.square(shapes[:, frame] - expected[:, None]).sum(-1)
        path, label = np.divmod(np.argsort(totals, axis=None)[:BEAM], count)
        paths, costs = np.column_stack([paths[path], label]), totals[path, label]
        # Paths that end alike have the same future, so only the best of them stays.
        distinct = np.sort(np.unique(paths[:, -3:] @ count ** np.arange(min(3, frame + 1)), return_index=True)[1])
        paths, costs = paths[distinct], costs[distinct]
    return options[paths[0], np.arange(len(poses))]


def without_flicks(skeleton: Skeleton, poses: Array, seconds: Array) -> Array:
    """A joint that is far from its median over a few frames takes that median (a Hampel filter).

    A limb that points at the camera looks much like one that points away. A body that cannot turn has no such limb,
    and at a low frame rate real motion flicks too.
    """
    if not skeleton.movable[YAW] or np.median(np.diff(seconds)) >= FAST_FRAMES:
        return poses
    poses = skeleton.unwrap(poses)
    usual = ndimage.median_filter(poses, (FLICK_FRAMES, 1), mode="nearest")
    joints = skeleton.hinged & (np.arange(poses.shape[1]) >= ROOT)
    return np.where(joints & (np.abs(poses - usual) > FLICK_RADIANS), usual, poses)
