"""How far the scenery slides past the body between two frames.

Both frames are warped to a flat view of the floor around the feet (for a body that is not on the ground, of
the wall behind it). In that view a camera's travel is a plain shift, which correlation finds at any size.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ifo.arrays import Array
from ifo.sim.camera import Camera
from ifo.sim.skeleton import Skeleton, X, Y, Z

CELLS_PER_BODY = 52
HALF_PATCH = np.array([52, 15])  # cells along x, and across
FASTEST = np.array([6.0, 2.0])  # body sizes a second that the search covers, along x and across
FAINTEST = 1.5  # grey levels of texture that count


@dataclass(frozen=True, eq=False)
class Match:
    """The best fit for each shift along x. A shift is where the point under the body is one frame later."""

    shifts: Array  # [S, 3] metres
    scores: Array  # [S] correlations
    textured: float  # the share of the patch's width that has any texture

    def refined(self, index: int) -> Array:
        """The shift at the top of the parabola through `index` and its neighbours."""
        if not 0 < index < len(self.scores) - 1:
            return self.shifts[index]
        step = (self.shifts[index + 1] - self.shifts[index - 1]) / 2 * [1, 0, 0]
        return self.shifts[index] + step * _vertex(*self.scores[index - 1 : index + 2])


def match_scenery(
    skeleton: Skeleton, camera: Camera, greys: list[Array], points: Array, anchors: Array, seconds: Array
) -> list[Match]:
    """One match for each pair of consecutive frames. `anchors` [T, 3] are the points under the body."""
    cell = skeleton.size / CELLS_PER_BODY
    across = np.eye(3)[Y if skeleton.on_ground else Z]
    depths = (anchors - camera.position) @ camera.rotation[2]
    # Shrink the frames to about a pixel a cell, so that the warp does not alias.
    shrink = min(1.0, 1.3 * float(np.median(depths)) / (camera.focal * cell))
    to_small = np.array([[shrink, 0, (shrink - 1) / 2], [0, shrink, (shrink - 1) / 2], [0, 0, 1]]) @ camera.matrix
    pixels = (camera.project(points) + 0.5) * shrink - 0.5

    def prepare(frame: int) -> tuple[Array, Array]:
        small = cv2.resize(greys[frame], None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        clear = np.full_like(small, 255)
        widths = (2.6 * skeleton.bone_radii + 3 * cell) * shrink * camera.focal / depths[frame]
        for (start, end), width in zip(pixels[frame, skeleton.bones].round().astype(int).tolist(), widths, strict=True):
            cv2.line(clear, start, end, 0, int(np.clip(width, 1, 200)))
        return small, clear

    matches = []
    later = prepare(0)
    for frame in range(1, len(greys)):
        earlier, later = later, prepare(frame)
        anchor = anchors[frame - 1]
        # Rows are stretched to undo the foreshortening of a floor that is seen at a low angle.
        sight = anchor - camera.position
        facing = abs(sight @ np.cross([1, 0, 0], across)) / np.linalg.norm(sight)
        axes = np.array([[cell, 0, 0], across * min(cell / max(facing, 1e-3), 0.25 * depths[frame] / HALF_PATCH[1])])
        reach = np.minimum(np.ceil(FASTEST * CELLS_PER_BODY * (seconds[frame] - seconds[frame - 1])) + 3, [52, 12]).astype(int)
        to_frame = to_small @ np.vstack([np.column_stack([*axes, anchor]), [0, 0, 1]])
        template, textured = _texture(*earlier, to_frame, HALF_PATCH)
        scores = cv2.matchTemplate(_texture(*later, to_frame, HALF_PATCH + reach)[0], template, cv2.TM_CCORR_NORMED)
        # A checkerboard also matches one square up and one along, so large steps across cost a little.
        rows = (scores - 0.1 * np.square(np.linspace(-1, 1, len(scores)))[:, None]).argmax(0).clip(1, len(scores) - 2)
        columns = np.arange(scores.shape[1])
        above, best, below = (scores[rows + step, columns] for step in (-1, 0, 1))
        offset = _vertex(above, best, below)
        cells = np.column_stack([columns, rows + offset]) - reach
        matches.append(Match(cells @ axes, best + (below - above) * offset / 4, textured))
    return matches


def _texture(grey: Array, clear: Array, to_frame: Array, half: Array) -> tuple[Array, float]:
    """The flat view's fine detail at even contrast, zero on the body and beyond the frame."""
    centred = to_frame @ np.array([[1, 0, -half[X]], [0, 1, -half[Y]], [0, 0, 1]])
    size, flags = (2 * half + 1).tolist(), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    valid = (cv2.warpPerspective(clear, centred, size, flags=flags) == 255).astype(np.float32)
    patch = cv2.warpPerspective(grey, centred, size, flags=flags) * valid

    def blurred(image: Array, sigma: float) -> Array:
        return cv2.GaussianBlur(image, (0, 0), sigma) / (cv2.GaussianBlur(valid, (0, 0), sigma) + 1e-6)

    detail = (blurred(patch, 0.8) - blurred(patch, 2.5)) * valid
    seen = valid.sum(0)
    textured = ((np.abs(detail) > FAINTEST).sum(0) > 0.08 * seen).sum() / max(np.count_nonzero(seen), 1)
    return detail / np.sqrt(cv2.blur(detail * detail, (9, 9)) + 4 * FAINTEST**2), float(textured)


def _vertex(left: Array, middle: Array, right: Array) -> Array:
    """Where the parabola through three evenly spaced values peaks, relative to the middle one."""
    return np.clip((right - left) / (2 * np.maximum(2 * middle - left - right, 1e-6)), -0.6, 0.6)
