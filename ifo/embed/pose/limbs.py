"""Limbs through time: which is which where they look alike, and where one is misread for a moment."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ifo.arrays import Array
from ifo.sim.skeleton import ROOT, YAW, Skeleton
from ifo.sim.symmetry import look_alikes, symmetries

BEAM = 16
# Weights on the last frames, latest first: a fitted line, or at low frame rates a damped step.
FAST_PREDICTOR, SLOW_PREDICTOR = (1, 0.5, 0, -0.5), (1.5, -0.5, 0)
FAST_FRAMES = 0.055  # seconds apart
HEADING_FRAMES = 10  # a body that can turn is held to these as well, or two misread frames could turn it by a leg
COLOUR_COST = 0.03  # in squared body sizes, for a frame whose limbs wear each other's colours
DISTINCT = 2.5  # how much worse the wrong naming must fit the colours than the right one, for them to count
FLICK_FRAMES, PLANAR_FLICK_FRAMES, FLICK_RADIANS = 5, 3, 0.35  # a hopper's real kick lasts two or three frames


def consistent_limbs(
    skeleton: Skeleton, poses: Array, seconds: Array, colours: Callable[[Array], Array] | None = None
) -> Array:
    """Relabel each frame so that every limb carries on from where it was, and as it was moving.

    At the frame where two legs cross, bouncing off each other looks as good as passing. Only the frames after
    it tell, so a beam search keeps both readings open. `colours` gives the clip's [T, M, 3] at points [T, M, 3].
    """
    count = len(symmetries(skeleton))
    if count == 1:
        return poses
    options = np.array([symmetry.apply(poses) for symmetry in symmetries(skeleton)])
    points = np.array([skeleton.points(option) for option in options])
    shapes = (points - poses[:, None, :3]).reshape(count, len(poses), -1)
    # The limbs of a body that can turn never cross.
    discoloured = np.zeros((count, len(poses)))
    if colours and not skeleton.movable[YAW]:
        discoloured = COLOUR_COST * skeleton.size**2 * _discoloured(skeleton, points, colours)
    predictor = np.array(FAST_PREDICTOR if np.median(np.diff(seconds)) < FAST_FRAMES else SLOW_PREDICTOR)
    paths, costs = np.zeros((1, 1), dtype=int), np.zeros(1)
    if discoloured.any():
        paths, costs = np.arange(count)[:, None], discoloured[:, 0]
    for frame in range(1, len(poses)):
        recent = np.maximum(frame - 1 - np.arange(len(predictor)), 0)
        expected = predictor @ shapes[paths[:, recent], recent]
        if skeleton.movable[YAW]:
            earlier = np.arange(max(frame - HEADING_FRAMES, 0), frame)
            expected = (expected + 2 * shapes[paths[:, earlier], earlier].mean(1)) / 3
        totals = costs[:, None] + np.square(shapes[:, frame] - expected[:, None]).sum(-1) + discoloured[:, frame]
        path, label = np.divmod(np.argsort(totals, axis=None)[:BEAM], count)
        paths, costs = np.column_stack([paths[path], label]), totals[path, label]
        # Paths that end alike have the same future, so only the best of them stays.
        endings = paths[:, -len(predictor) :]
        distinct = np.sort(np.unique(endings @ count ** np.arange(endings.shape[1]), return_index=True)[1])
        paths, costs = paths[distinct], costs[distinct]
    return options[paths[0], np.arange(len(poses))]


def _discoloured(skeleton: Skeleton, points: Array, colours: Callable[[Array], Array]) -> Array:
    """[S, T] from 0 to 1: how ill each naming [S, T, K, 3] suits the limbs' usual colours, if those differ."""
    starts, ends = np.moveaxis(points[:, :, skeleton.bones], 3, 0)
    seen = np.mean([[colours(own) for own in starts + share * (ends - starts)] for share in (0.3, 0.5, 0.7)], axis=0)
    hues = (seen / (seen.sum(-1, keepdims=True) + 60)).reshape(*seen.shape[:2], -1)  # shading follows the pose
    # The colours are those of a frame in which they differ well, and then the median of all frames named to match.
    frames, contrast = np.arange(hues.shape[1]), np.abs(hues - hues[0]).sum((0, 2))
    usual = hues[0, np.argsort(contrast)[len(frames) * 4 // 5]]
    for _ in range(4):
        misfits = np.abs(hues - usual).sum(-1)
        usual = np.median(hues[misfits.argmin(0), frames], axis=0)
    right, wrong = np.median(np.sort(misfits, axis=0)[:2], axis=1)
    return np.minimum((misfits - misfits.min(0)) / wrong, 1) if wrong > DISTINCT * right else np.zeros_like(misfits)


def without_flicks(skeleton: Skeleton, poses: Array, seconds: Array) -> Array:
    """A joint that is far from its median over a few frames takes that median (a Hampel filter).

    A foot can be taken for the other one, and a limb that points at the camera for one that points away. At a low
    frame rate real motion flicks too.
    """
    turns = skeleton.movable[YAW]
    if not (turns or look_alikes(skeleton)) or np.median(np.diff(seconds)) >= FAST_FRAMES:
        return poses
    poses = skeleton.unwrap(poses)
    usual = ndimage.median_filter(poses, (FLICK_FRAMES if turns else PLANAR_FLICK_FRAMES, 1), mode="nearest")
    joints = skeleton.hinged & (np.arange(poses.shape[1]) >= ROOT)
    return np.where(joints & (np.abs(poses - usual) > FLICK_RADIANS), usual, poses)
