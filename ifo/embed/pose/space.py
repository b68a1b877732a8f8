"""Poses as embeddings: from the readings of clips to a demonstration, and what a pair of poses shows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline
from scipy.linalg import solveh_banded
from scipy.spatial.transform import Rotation

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration, Stretch
from ifo.embed.reading import Reading, Travel
from ifo.sim.skeleton import YAW, Skeleton, X, Y, Z
from ifo.sim.symmetry import symmetries

SMOOTHING_HERTZ = 7.0
FURTHEST_CAMERA_YAW = np.radians(35)
FALL_SECONDS = 0.5  # before a terminal pose, in which the demonstrator is already falling
CLEAR_SECONDS = 1.0
START_POSES = 2000
# What a change of camera can do to a gait's summary: radians, body sizes, and the log of a ratio.
STYLE_ANGLE, STYLE_HEIGHT, STYLE_RATIO = 0.35, 0.25, 0.9


@dataclass(frozen=True, eq=False)
class PoseSpace:
    skeleton: Skeleton
    readable: Array  # [D] bool: what the clips show. The rest is left out on both sides.
    steady = True

    @cached_property
    def placed(self) -> Array:
        """[D] bool: the coordinates whose value counts, and not only their change."""
        return self.readable & (np.arange(len(self.readable)) > Y)

    def embed(self, views: Array) -> Array:
        return views

    def stretches(self, readings: list[Reading], view_seconds: float, like: list[Stretch]) -> list[Stretch]:
        skeleton, found = self.skeleton, []
        for clip, reading in enumerate(readings):
            for rows in reading.stretches():
                poses = _resampled(reading.seconds[rows], skeleton.unwrap(reading.embeddings[rows]), view_seconds)
                if len(poses) > 2:
                    poses = _heading_removed(skeleton, np.clip(poses, *skeleton.limits.T))
                    found.append(Stretch(poses, clip, float(reading.seconds[rows[0]])))
        return _labelled_alike(skeleton, found, like)

    def features(self, before: Array, after: Array) -> Array:
        circular = self.skeleton.circular
        # The simulator lets a joint overshoot its limit, which a clip's poses never do.
        before, after = (np.clip(poses, *self.skeleton.limits.T) for poses in (before, after))
        turns = before[..., self.placed & circular]
        change = self.skeleton.difference(after, before)[..., self.readable]
        return np.concatenate([before[..., self.placed & ~circular], np.sin(turns), np.cos(turns), change], axis=-1)

    def precision(self) -> Array:
        circular = self.skeleton.circular
        units = np.where(self.skeleton.hinged, 0.1, 0.04 * self.skeleton.size)
        turns = units[self.placed & circular]
        return np.concatenate([units[self.placed & ~circular], turns, turns, 0.7 * units[self.readable]])

    def travel(self) -> Array:
        changes = (np.flatnonzero(self.readable) == X) & self.skeleton.on_ground
        return np.pad(changes, (len(self.precision()) - len(changes), 0))

    def style(self, before: Array, after: Array) -> Array:
        """Posture, range of motion, vigour and speed, pooled over every naming of the limbs that look alike."""
        skeleton = self.skeleton
        before, after = (np.concatenate([own.apply(rows) for own in symmetries(skeleton)]) for rows in (before, after))
        change = skeleton.difference(after, before)
        angles = self.placed & skeleton.hinged & (np.arange(len(self.placed)) != YAW)
        turns = np.exp(1j * before[:, angles])
        centre = turns.mean(0)
        spread = np.abs(turns - centre).mean(0)
        # Errors in speed grow with the speed, so it counts by ratio; about 0.3 body sizes a second is the least.
        speeds = np.arcsinh(change[:, [X, Y]].mean(0) / (0.04 * skeleton.size)) * self.readable[[X, Y]]
        vigour = np.log(np.abs(change[:, angles]).mean() + 0.05)
        height = np.median(before[:, Z]) / skeleton.size * self.readable[Z]
        posture = (
            np.concatenate([centre.real, centre.imag, spread]) / STYLE_ANGLE * np.sqrt(4 / max(int(angles.sum()), 4))
        )
        return np.array([*posture, *speeds / STYLE_RATIO, vigour / STYLE_RATIO, height / STYLE_HEIGHT])


def pose_demonstration(skeleton: Skeleton, readings: list[Reading], step_seconds: float, lag: int) -> Demonstration:
    space = PoseSpace(skeleton, skeleton.movable.copy())
    shown = Demonstration(space, [], lag, step_seconds).keeping(space.stretches(readings, step_seconds, like=[]))
    # Feet slip, so their speed is too rough to imitate. Either those stretches go, or travel does.
    exact = shown.keeping(
        stretch
        for stretch in shown.stretches
        if readings[stretch.clip].travel[np.searchsorted(readings[stretch.clip].seconds, stretch.start)] != Travel.FEET
    )
    if exact.seconds < shown.seconds / 2:
        readable = space.readable & (np.arange(len(space.readable)) > Z)
        remark = "The floor shows no motion, so speed and height are left out: only angles are imitated."
        return replace(shown, space=PoseSpace(skeleton, readable), remarks=(remark,))
    if rough := shown.seconds - exact.seconds:
        return replace(exact, remarks=(f"Leaving out {rough:.1f} s in which the floor shows no motion.",))
    return shown


def judge_falls(
    demonstration: Demonstration,
    skeleton: Skeleton,
    is_terminal: Callable[[Array], Array],
    step_seconds: float,
) -> Demonstration:
    """Decide from the clips whether ending an episode is a failure, and if so cut the demonstrator's own falls.

    A reward for every step lived teaches survival whatever the video shows. That is right only if the
    demonstrator survives too: if it is seldom a second away from a terminal pose, falling is what it does.
    """
    total = sum(map(len, demonstration.tracks))
    every = max(2, total // 1500)
    kept, clear = [], 0
    for stretch in demonstration.stretches:
        poses = stretch.rows
        # A recording stops at a reset, just short of the terminal pose, so look a moment ahead.
        ahead = poses + 0.05 * np.gradient(poses, step_seconds, axis=0)
        nearly, fallen = (
            np.repeat(is_terminal(standing_on_floor(skeleton, rows[::every])), every)[: len(poses)]
            for rows in (ahead, poses)
        )
        clear += np.sum(~ndimage.maximum_filter1d(nearly, round(CLEAR_SECONDS / step_seconds)))
        fallen = ndimage.binary_opening(fallen, np.ones(round(0.1 / step_seconds) + 1))  # not a misread frame
        fallen[-1] |= nearly[-1]
        lead = round(FALL_SECONDS / step_seconds)
        falling = ndimage.maximum_filter1d(fallen, lead + 1, origin=-((lead + 1) // 2))
        spans = ndimage.find_objects(ndimage.label(~falling)[0])
        kept += [demonstration.part(stretch, span.start, span.stop) for (span,) in spans]
    upright = replace(demonstration.keeping(kept), falls_are_failures=True)
    return upright if upright.stretches and clear > 0.3 * total else demonstration


def standing_on_floor(skeleton: Skeleton, poses: Array) -> Array:
    """A stretch's poses as starting points: at the start line, within the limits, and not in the floor."""
    poses = np.clip(poses, *skeleton.limits.T)
    if not skeleton.on_ground:  # a rail has ends, so keep the motion along it, centred
        poses[:, X] += skeleton.rest[X] - (poses[:, X].min() + poses[:, X].max()) / 2
    else:
        poses[:, [X, Y]] = skeleton.rest[[X, Y]]
        poses[:, Z] += np.maximum(-skeleton.clearance(poses).min(1), 0)
    return poses


def _resampled(seconds: Array, poses: Array, step_seconds: float) -> Array:
    """Poses at the agent's step times, without the encoder's jitter (a Whittaker smoother on second differences)."""
    smooth = CubicSpline(seconds, poses, bc_type="natural")(np.arange(seconds[0], seconds[-1], step_seconds))
    if len(smooth) < 4:
        return smooth
    bands = np.zeros((3, len(smooth)))
    for band, stencil in enumerate(([1, 4, 1], [-2, -2], [1])):
        diagonal = np.convolve(np.ones(len(smooth) - 2), stencil)
        bands[band, : len(diagonal)] = diagonal * (2 * np.pi * SMOOTHING_HERTZ * step_seconds) ** -4
    bands[0] += 1
    return solveh_banded(bands, smooth, lower=True)


def _heading_removed(skeleton: Skeleton, poses: Array) -> Array:
    """A body that can turn does not show the camera's yaw. Take it to be what brings the travel nearest to ±x."""
    span = len(poses) // 4 + 1
    x, y = 4 * np.median(poses[span:, :2] - poses[:-span, :2], axis=0)
    if not skeleton.movable[YAW] or np.hypot(x, y) < skeleton.size / 4:
        return poses
    turn = -np.clip(np.arctan2(y * np.sign(x), abs(x)), -FURTHEST_CAMERA_YAW, FURTHEST_CAMERA_YAW)
    turned = poses.copy()
    turned[:, :3] = Rotation.from_euler("z", turn).apply(poses[:, :3])
    turned[:, YAW] += turn
    return turned


def _labelled_alike(skeleton: Skeleton, stretches: list[Stretch], like: list[Stretch]) -> list[Stretch]:
    """Name look-alike limbs the same way in every stretch; in the first, the way nearest to the start pose."""
    result: list[Stretch] = []
    for stretch in sorted(stretches, key=lambda own: len(own.rows), reverse=True):
        reference = (like or result)[0].rows.mean(0) if like or result else skeleton.rest
        options = [skeleton.unwrap(symmetry.apply(stretch.rows)) for symmetry in symmetries(skeleton)]
        gaps = [np.square(skeleton.difference(option.mean(0), reference)[YAW:]) for option in options]
        result.append(replace(stretch, rows=options[int(np.argmin([gap.sum() + 10 * gap[0] for gap in gaps]))]))
    return result


def starts(demonstration: Demonstration, skeleton: Skeleton, step_seconds: float) -> tuple[Array, Array]:
    """Poses and velocities to begin episodes in. They are spread by motion as well as by time, so that a
    brief swing is not drowned by the long hold after it."""
    poses = np.concatenate([standing_on_floor(skeleton, rows) for rows in demonstration.tracks])
    velocities = np.concatenate([np.gradient(rows, step_seconds, axis=0) for rows in demonstration.tracks])
    motion = np.linalg.norm(velocities[:, YAW:], axis=1)
    passed = np.cumsum(motion + 0.3 * motion.mean() + 1e-9)
    rows = np.searchsorted(passed, (np.arange(START_POSES) + 0.5) / START_POSES * passed[-1])
    return poses[rows], velocities[rows] * skeleton.movable
