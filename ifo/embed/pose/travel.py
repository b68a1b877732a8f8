"""From poses in the camera's world to poses over the ground.

Three witnesses are heard in turn: the scenery sliding past, a body that crosses a featureless picture, and
the foot that is planted. The foot also picks among the equal matches that a repeating floor gives.
"""

import numpy as np
from scipy import ndimage

from ifo.arrays import Array
from ifo.embed.pose.scenery_motion import match_scenery
from ifo.embed.reading import Travel
from ifo.sim.camera import Camera
from ifo.sim.skeleton import Skeleton, X, Y, Z

LONGEST_FLIGHT = 0.7  # seconds; the body is taken to touch the floor at least this often
# In correlation, for each body size a second: of a change in speed, and of a speed that the foot disputes.
JERK_COST, FOOT_COST = 0.15, 0.03
HIGHEST_FLIGHT = 0.2  # of the camera's height; more is a misreading
DISPUTED = 0.6  # of the foot's speed


def over_ground(
    skeleton: Skeleton, camera: Camera, poses: Array, greys: list[Array], seconds: Array
) -> tuple[Array, Travel]:
    """The poses of one unbroken motion with x, y and z measured from the ground, and what showed the travel."""
    intervals = np.diff(seconds)[:, None]
    anchors = poses[:, :3].copy()
    if skeleton.on_ground:
        anchors[:, Z] = skeleton.clearance(poses).min(1)
    # A step in the picture is read along x and one more direction: y for a body that can turn, else z.
    directions = np.eye(3)[[X, Y if skeleton.movable[Y] else Z]]
    places = camera.project(anchors)
    by_step = np.stack([camera.project(anchors + 1e-3 * direction) - places for direction in directions], -1)
    to_metres = np.linalg.inv(by_step[1:] / 1e-3).swapaxes(1, 2)

    def velocities(shifts: Array) -> Array:
        """The body's [T - 1, C, 2] over the ground, had the scenery moved by `shifts` [T - 1, C, 3]."""
        return (places[1:, None] - camera.project(anchors[:-1, None] + shifts)) @ to_metres / intervals[..., None]

    def moving_at(velocity: Array) -> Array:
        result = poses.copy()
        path = np.vstack([np.zeros(2), np.cumsum(velocity * intervals, axis=0)])
        result[:, :3] = np.where(skeleton.movable[:3], path @ directions, skeleton.rest[:3])
        if skeleton.on_ground:
            result[:, Z] = _above_floor(result[:, Z], seconds) + poses[:, Z] - anchors[:, Z]
        return result

    still_camera = velocities(np.zeros((len(intervals), 1, 3)))[:, 0]
    if not skeleton.movable[:3].any():
        return moving_at(still_camera), Travel.FIXED_CAMERA

    matches = match_scenery(skeleton, camera, greys, skeleton.points(poses), anchors, seconds)
    shifts, scores, clear = (
        np.array([getattr(match, name) for match in matches]) for name in ("shifts", "scores", "clear")
    )
    options, frames = velocities(shifts), np.arange(len(matches))
    speeds = options[..., 0] / skeleton.size
    slides = shifts[..., X] / intervals / skeleton.size
    chosen = _smoothest(scores - FOOT_COST * np.abs(speeds), speeds, slides)
    if skeleton.on_ground:  # the heights from this first choice tell when a foot is planted
        first = moving_at(options[frames, chosen])
        foot = planted_foot_velocity(skeleton, first, seconds)
        # Under a body in flight the floor is further away than it was taken to be, and so seems slower.
        flight = skeleton.clearance(first[:-1]).min(1) / np.maximum(
            camera.position[Z] - anchors[:-1, Z], skeleton.size / 4
        )
        shifts[..., X] *= 1 + flight[:, None].clip(max=HIGHEST_FLIGHT)
        options = velocities(shifts)
        chosen = _smoothest(scores - FOOT_COST * np.abs(speeds - foot[X] / skeleton.size), speeds, slides)
    known = np.flatnonzero(clear[frames, chosen])

    if len(known) > len(frames) / 2:
        filled = [np.interp(frames, known, column) for column in options[known, chosen[known]].T]
        # A foot that barely touches down understates the speed. A floor that says far less still has matched
        # along its own stripes.
        disputed = skeleton.on_ground and abs(foot[X]) > skeleton.size / 2 and filled[0].mean() / foot[X] < DISPUTED
        if not disputed:
            return moving_at(np.column_stack(filled)), Travel.FLOOR
    if not skeleton.on_ground or np.ptp(poses[:, X]) > 0.5 * skeleton.size:
        return moving_at(still_camera), Travel.FIXED_CAMERA
    foot = planted_foot_velocity(skeleton, moving_at(still_camera), seconds)
    return moving_at(np.tile(foot, (len(frames), 1))), Travel.FEET


def planted_foot_velocity(skeleton: Skeleton, poses: Array, seconds: Array) -> Array:
    """[2] the body's usual velocity over those of its keypoints that touch the floor."""
    offsets = skeleton.points(poses)[..., :2] - poses[:, None, :2]
    clearance = skeleton.clearance(poses)
    heights = (clearance[1:] + clearance[:-1]).ravel() / 2
    weights = np.exp(-(heights - heights.min()) / (0.015 * skeleton.size))
    velocities = (-np.diff(offsets, axis=0) / np.diff(seconds)[:, None, None]).reshape(-1, 2)
    return np.quantile(velocities, 0.5, axis=0, weights=weights, method="inverted_cdf")


def _smoothest(scores: Array, speeds: Array, slides: Array) -> Array:
    """The candidate for each frame [T] that gives the best total score (Viterbi).

    Changes cost, both in the body's speed and in the scenery's: a misread body jolts one, a shaking camera the other.
    """
    jerks = np.sum([np.abs(own[1:, None] - own[:-1, :, None]) for own in (speeds, slides)], axis=0)
    totals, trail = scores[0], []
    for frame in range(1, len(scores)):
        through = totals[:, None] - JERK_COST * jerks[frame - 1]
        trail.append(through.argmax(0))
        totals = through.max(0) + scores[frame]
    chosen = [totals.argmax()]
    for came_from in reversed(trail):
        chosen.append(came_from[chosen[-1]])
    return np.array(chosen[::-1])


def _above_floor(heights: Array, seconds: Array) -> Array:
    """The feet's clearance, from their height as summed up step by step, which drifts."""
    heights = heights - np.polyval(np.polyfit(seconds - seconds[0], heights, 1), seconds - seconds[0])
    window = max(3, round(LONGEST_FLIGHT / float(np.median(np.diff(seconds)))))
    floor = ndimage.grey_opening(ndimage.gaussian_filter1d(heights, window / 20), window, mode="mirror")
    return np.maximum(heights - ndimage.gaussian_filter1d(floor, window / 4), 0)
