"""How far the scenery slides past the body between two frames.

Both frames are warped to a flat view of the floor around the feet (for a body that is not on the ground, of
the wall behind it). In that view a camera's travel is a plain shift, which correlation finds at any size.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy import ndimage

from ifo.arrays import Array
from ifo.embed.pose.crops import shrunk
from ifo.sim.camera import Camera
from ifo.sim.skeleton import Skeleton, Y, Z

CELLS_PER_BODY = 52
HALF_PATCH = np.array([52, 15])  # cells along x, and across
FASTEST = np.array([6.0, 1.7])  # body sizes a second that the search covers, along x and across
FURTHEST = np.array([52, 12])  # cells
FAINTEST = 1.5  # grey levels of texture that count
CANDIDATES = 5
ACROSS_COST = 0.04  # in correlation, for each body size a second: a repeating floor also matches a tile further off


@dataclass(frozen=True, eq=False)
class Match:
    """The best shifts: where the point of the scenery under the body may be, one frame later."""

    shifts: Array  # [CANDIDATES, 3] metres
    scores: Array  # [CANDIDATES] correlations
    clear: Array  # [CANDIDATES] bool: the scenery has enough texture to back this shift


@dataclass(frozen=True, eq=False)
class _Texture:
    detail: Array  # a flat view's fine detail at even contrast
    valid: Array  # 0 on the body and beyond the picture
    marked: Array  # bool: where it has any detail

    def coverage(self) -> float:
        """How much of its width and of its height has detail."""
        areas = {axis: self.valid.sum(axis) for axis in (0, 1)}
        return min(
            float((self.marked.sum(axis) > 0.08 * area).sum() / max((area > 0).sum(), 1))
            for axis, area in areas.items()
        )


def match_scenery(
    skeleton: Skeleton, camera: Camera, greys: list[Array], points: Array, anchors: Array, seconds: Array
) -> list[Match]:
    """One match for each pair of consecutive frames. `anchors` [T, 3] are the points under the body."""
    cell = skeleton.size / CELLS_PER_BODY
    across = np.eye(3)[Y if skeleton.on_ground else Z]
    depths = (anchors - camera.position) @ camera.rotation[2]
    cell_pixels = camera.focal * cell / float(np.median(depths))
    shrink = min(1.0, 1.3 / cell_pixels)  # to about a pixel a cell, so that the warp does not alias
    to_small = np.array([[shrink, 0, (shrink - 1) / 2], [0, shrink, (shrink - 1) / 2], [0, 0, 1]]) @ camera.matrix
    pixels = (camera.project(points) + 0.5) * shrink - 0.5
    smalls = [shrunk(grey, shrink) for grey in greys]
    live = _live_area(smalls, CELLS_PER_BODY * cell_pixels * shrink)

    @lru_cache(2)
    def scenery_mask(frame: int) -> Array:
        mask = live.copy()
        widths = (2.6 * skeleton.bone_radii + 3 * cell) * shrink * camera.focal / depths[frame]
        for (start, end), width in zip(pixels[frame, skeleton.bones].round().astype(int).tolist(), widths, strict=True):
            cv2.line(mask, start, end, 0, int(np.clip(width, 1, 200)))
        return mask

    def flat_view(frame: int, origin: Array, axes: Array, half: Array) -> _Texture:
        to_frame = to_small @ np.vstack([np.array([*axes, origin - half @ axes]).T, [0, 0, 1]])
        return _texture(smalls[frame], scenery_mask(frame), to_frame, 2 * half + 1)

    matches = []
    for frame, (anchor, interval) in enumerate(zip(anchors, np.diff(seconds), strict=False)):
        # Rows are stretched to undo the foreshortening of a floor that is seen at a low angle.
        sight = anchor - camera.position
        facing = abs(sight[Z if skeleton.on_ground else Y]) / np.linalg.norm(sight)
        axes = np.array([[cell, 0, 0], across * min(cell / max(facing, 1e-3), 0.25 * depths[frame] / HALF_PATCH[1])])
        reach = np.minimum(np.ceil(FASTEST * CELLS_PER_BODY * interval) + 2, FURTHEST).astype(int)
        # A camera that rises sees the floor shrink as well as shift. If it is low, several rises must be tried.
        tries = 1
        if skeleton.on_ground and not skeleton.movable[Y]:
            tries = min(7, 1 + 2 * int(reach[1] * cell / max(-0.1 * sight[Z], cell)))
        rises = np.outer((np.arange(tries) - tries // 2) * 2 * reach[1] * cell / tries, [0, 0, 1])
        reach[1] = np.ceil(reach[1] / tries) + 1
        template = flat_view(frame, anchor, axes, HALF_PATCH)
        views = [flat_view(frame + 1, anchor + rise, axes, HALF_PATCH + reach) for rise in rises]
        scores = np.array([_correlation(view, template) for view in views])
        sideways = np.abs(np.arange(scores.shape[1]) - reach[1]) * np.linalg.norm(axes[1]) / skeleton.size / interval
        rise, cells, best, prominence = _peaks(scores - ACROSS_COST * sideways[:, None])
        # A shadow or a rail is too narrow to count, noise matches nowhere, and stripes match everywhere.
        clear = (template.coverage() > (0.45 if skeleton.on_ground else 0.8)) & (best > 0.25) & (prominence > 0.04)
        matches.append(Match(rises[rise] + (cells - reach) @ axes, best, clear))
    return matches


def _live_area(greys: list[Array], body_pixels: float) -> Array:
    """255 inside the rectangle that ever changes. Black bars and window chrome would pass for a still floor."""
    sample = np.array(greys[:: max(1, len(greys) // 12)])
    changing = np.ptp(sample, axis=0) > 8
    rows, columns = (np.flatnonzero(changing.mean(axis) > 0.02) for axis in (1, 0))
    if not len(rows) or not len(columns) or columns[-1] - columns[0] < 1.2 * body_pixels:
        return np.full_like(greys[0], 255)  # only the body moves
    live = np.zeros_like(greys[0])
    live[rows[0] + 2 : rows[-1] - 1, columns[0] + 2 : columns[-1] - 1] = 255
    return live


def _texture(grey: Array, mask: Array, to_frame: Array, size: Array) -> _Texture:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    valid = (cv2.warpPerspective(mask, to_frame, size.tolist(), flags=flags) == 255).astype(np.float32)
    patch = cv2.warpPerspective(grey, to_frame, size.tolist(), flags=flags) * valid

    def blurred(sigma: float, width: int) -> Array:
        kernel = width, width
        return cv2.GaussianBlur(patch, kernel, sigma) / (cv2.GaussianBlur(valid, kernel, sigma) + 1e-6)

    detail = (blurred(0.8, 5) - blurred(2.5, 11)) * valid
    marked = np.abs(detail) > FAINTEST
    detail -= 0.7 * cv2.blur(detail, (21, 1)) * valid  # lines along x say nothing of travel along x
    return _Texture(detail / np.sqrt(cv2.blur(detail * detail, (9, 9)) + 4 * FAINTEST**2), valid, marked)


def _correlation(view: _Texture, template: _Texture) -> Array:
    """Normalised over the cells that both show. Otherwise the shift that lines up the body's masks would win."""

    def slid(large: Array, small: Array) -> Array:
        return cv2.matchTemplate(large, small, cv2.TM_CCORR)

    energies = slid(view.detail**2, template.valid) * slid(view.valid, template.detail**2)
    return slid(view.detail, template.detail) / np.sqrt(np.maximum(energies, 1))


def _peaks(scores: Array) -> tuple[Array, Array, Array, Array]:
    """The best peaks of `scores` [rises, rows, columns], at distinct columns.

    Returns the rise of each, its (column, row) to a fraction of a cell, its score, and how far that stands
    above the rest of its row.
    """
    by_column = scores[:, 1:-1, 1:-1].reshape(-1, scores.shape[2] - 2)
    profile = by_column.max(0)
    (tops,) = np.nonzero(profile == ndimage.maximum_filter1d(profile, 3))
    column = tops[np.argsort(-profile[tops])][np.arange(CANDIDATES) % len(tops)] + 1
    rise, row = np.divmod(by_column[:, column - 1].argmax(0), scores.shape[1] - 2)
    row += 1
    best = scores[rise, row, column]
    along = _vertex(scores[rise, row, column - 1], best, scores[rise, row, column + 1])
    across = _vertex(scores[rise, row - 1, column], best, scores[rise, row + 1, column])
    return rise, np.column_stack([column + along, row + across]), best, best - scores[rise, row].min(1)


def _vertex(left: Array, middle: Array, right: Array) -> Array:
    """Where the parabola through three evenly spaced values peaks, relative to the middle one."""
    return np.clip((right - left) / (2 * np.maximum(2 * middle - left - right, 1e-6)), -0.6, 0.6)
