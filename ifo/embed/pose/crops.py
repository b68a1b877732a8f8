"""The square of a frame that the keypoint network sees. A box is `[centre x, centre y, side]` in pixels."""

import cv2
import numpy as np

from ifo.arrays import Array
from ifo.sim.skeleton import Skeleton

CROP = 96  # pixels
MARGIN = 1.35  # a box's side, in body sizes


def pixels_per_metre(skeleton: Skeleton, pixels: Array) -> Array:
    """[...] from keypoints [..., K, 2]: how long the bones look, over how long they are."""

    def total_length(points: Array) -> Array:
        return np.linalg.norm(points[..., skeleton.bones[:, 0], :] - points[..., skeleton.bones[:, 1], :], axis=-1).sum(
            -1
        )

    return total_length(pixels) / total_length(skeleton.keypoints)


def box_around(skeleton: Skeleton, pixels: Array) -> Array:
    """The boxes [..., 3] that frame keypoints [..., K, 2] best."""
    low, high = pixels.min(-2), pixels.max(-2)
    side = np.maximum(MARGIN * skeleton.size * pixels_per_metre(skeleton, pixels), 1.2 * (high - low).max(-1))
    return np.concatenate([(low + high) / 2, side[..., None]], axis=-1)


def cut(frame: Array, box: Array) -> Array:
    """The crop [CROP, CROP, 3], black beyond the frame."""
    oversampling = int(np.clip(np.ceil(box[2] / CROP - 0.3), 1, 4))  # a warp alone would alias when it shrinks
    size = CROP * oversampling
    scale = box[2] / size
    to_frame = np.column_stack([scale * np.eye(2), box[:2] - scale * (size - 1) / 2])
    crop = cv2.warpAffine(frame, to_frame, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(crop, (CROP, CROP), interpolation=cv2.INTER_AREA)


def shrunk(frame: Array, factor: float) -> Array:
    """Without aliasing. OpenCV averages several times faster by halves than by any other factor."""
    halvings = round(-np.log2(factor))
    for step in factor * 2**halvings, *[0.5] * halvings:
        frame = frame if step == 1 else cv2.resize(frame, None, fx=step, fy=step)
    return frame


def vivid(crop: Array) -> Array:
    """With its colours decorrelated and stretched, so that a body whose colour is near the floor's stands out."""
    colours = crop.reshape(-1, 3)[::5]
    variances, axes = np.linalg.eigh(np.cov(colours.T))
    stretch = axes * (45 / np.sqrt(variances + 3**2)) @ axes.T  # below about 3 levels there is only noise
    return cv2.transform(crop, np.column_stack([stretch, 128 - stretch @ colours.mean(0)]))


def colours_at(crops: Array, boxes: Array, pixels: Array) -> Array:
    """[N, M, 3] in each of N crops, at frame pixels [N, M, 2]."""
    inside = (pixels - boxes[:, None, :2]) * CROP / boxes[:, None, 2:] + (CROP - 1) / 2
    columns, rows = np.moveaxis(inside.round().clip(0, CROP - 1).astype(int), -1, 0)
    return crops[np.arange(len(crops))[:, None], rows, columns]


def to_frame(pixels: Array, boxes: Array) -> Array:
    """Crop pixels [N, M, 2] as frame pixels, for boxes [N, 3]."""
    return boxes[:, None, :2] + (pixels - (CROP - 1) / 2) * boxes[:, None, 2:] / CROP
