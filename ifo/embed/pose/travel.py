"""From poses in the camera's world to poses over the ground.

Three witnesses are heard in turn: the scenery sliding past, a body that crosses a featureless picture, and
the foot that is planted. The foot also picks among the equal matches that a repeating floor gives.
"""

import numpy as np
from scipy import ndimage

from ifo.arrays import Array
from ifo.embed.pose.scenery_motion import Match, match_scenery
from ifo.embed.reading import Travel
from ifo.sim.camera import Camera
from ifo.sim.skeleton import Skeleton, X, Y, Z

LONGEST_FLIGHT = 0.7  # seconds; the body is taken to touch the floor at least this often


def over_ground(
    skeleton: Skeleton, camera: Camera, poses: Array, greys: list[Array], seconds: Array
) -> tuple[Array, Travel]:
    """The poses of one unbroken motion with x, y and z measured from the ground, and what showed the travel."""
    result = poses.copy()
    if not skeleton.movable[:3].any():
        result[:, :3] = skeleton.rest[:3]
        return result, Travel.FIXED_CAMERA
    intervals = np.diff(seconds)
    anchors = poses[:, :3].copy()
    foot_speed = 0.0
    if skeleton.on_ground:
        anchors[:, Z] = skeleton.clearance(poses).min(1)
        foot_speed = planted_foot_speed(skeleton, poses, seconds)

    # A step in the picture is read along x and one more direction: y for a body that can turn, else z.
    directions = np.eye(3)[[X, Y if skeleton.movable[Y] else Z]]
    places = camera.project(anchors)
    by_step = np.stack([camera.project(anchors + 1e-3 * direction) - places for direction in directions], -1) / 1e-3
    to_metres = np.linalg.inv(by_step[1:])

    def steps_after(frame: int, shifts: Array) -> Array:
        """The body's step [..., 2] over the ground, had the scenery moved by `shifts` [..., 3]."""
        return (places[frame + 1] - camera.project(anchors[frame] + shifts)) @ to_metres[frame].T

    matches = match_scenery(skeleton, camera, greys, skeleton.points(poses), anchors, seconds)
    speeds = [steps_after(frame, match.shifts)[:, 0] / intervals[frame] for frame, match in enumerate(matches)]
    chosen = _choose(matches, speeds, foot_speed, skeleton.size)
    clear = np.array([_is_clear(match, index) for match, index in zip(matches, chosen, strict=True)])
    if clear.mean() > 0.5:
        source = Travel.FLOOR
        steps = np.array([steps_after(frame, match.refined(chosen[frame])) for frame, match in enumerate(matches)])
        for column in steps.T:
            column[~clear] = (np.interp(seconds[1:], seconds[1:][clear], (column / intervals)[clear]) * intervals)[~clear]
    elif not skeleton.on_ground or np.ptp(poses[:, X]) > 0.5 * skeleton.size:
        source = Travel.FIXED_CAMERA
        steps = np.array([steps_after(frame, np.zeros(3)) for frame in range(len(matches))])
    else:
        source = Travel.FEET
        steps = np.outer(intervals, [foot_speed, 0])

    path = np.vstack([np.zeros(2), steps.cumsum(0)])
    result[:, :3] = np.where(skeleton.movable[:3], path @ directions, skeleton.rest[:3])
    if skeleton.on_ground:
        result[:, Z] = _above_floor(result[:, Z], seconds) + poses[:, Z] - anchors[:, Z]
    return result, source


def planted_foot_speed(skeleton: Skeleton, poses: Array, seconds: Array) -> float:
    """The speed along x at which the body passes over its lowest point, while that point stays lowest."""
    offsets = skeleton.points(poses)[..., X] - poses[:, None, X]
    clearance = skeleton.clearance(poses)
    heights = clearance - clearance.min(1, keepdims=True)
    weights = np.exp(-(heights[1:] + heights[:-1]) / (0.02 * skeleton.size))
    speeds = -np.diff(offsets, axis=0) / np.diff(seconds)[:, None]
    # A planted foot holds one speed for long, and a swinging one passes through many: take the mode.
    candidates = np.linspace(-4, 4, 321) * skeleton.size
    density = np.exp(-0.5 * np.square((speeds.ravel() - candidates[:, None]) / (0.3 * skeleton.size))) @ weights.ravel()
    return float(candidates[density.argmax()])


def _choose(matches: list[Match], speeds: list[Array], foot_speed: float, size: float) -> list[int]:
    """Each pair's peak: first the best near the foot's speed, then the best near its neighbours' speed."""
    expected, spread = np.full(len(matches), foot_speed), 2.0 * size
    for _ in range(2):
        chosen = []
        for match, speed, usual in zip(matches, speeds, expected, strict=True):
            is_peak = match.scores == ndimage.maximum_filter1d(match.scores, 3)
            chosen.append(int((match.scores + is_peak - 0.25 * np.abs(speed - usual) / spread).argmax()))
        found = np.array([speed[index] for speed, index in zip(speeds, chosen, strict=True)])
        expected, spread = ndimage.median_filter(found, 9, mode="mirror"), 0.5 * size
    return chosen


def _is_clear(match: Match, index: int) -> bool:
    """A shadow on a blank floor is too narrow to count, noise matches nowhere, and stripes match everywhere."""
    return match.textured > 0.45 and match.scores[index] > max(0.25, match.scores.min() + 0.1)


def _above_floor(heights: Array, seconds: Array) -> Array:
    """The feet's clearance, from their height as summed up step by step, which drifts."""
    heights = heights - np.polyval(np.polyfit(seconds - seconds[0], heights, 1), seconds - seconds[0])
    window = max(3, round(LONGEST_FLIGHT / float(np.median(np.diff(seconds)))))
    floor = ndimage.grey_opening(ndimage.gaussian_filter1d(heights, window / 20), window, mode="mirror")
    return np.maximum(heights - ndimage.gaussian_filter1d(floor, window / 4), 0)
