"""Read a clip with the pose encoder: sightings, shots, a fit for each shot, and travel."""

from collections.abc import Iterable
from functools import partial
from itertools import pairwise

import numpy as np

from ifo.arrays import Array
from ifo.embed.ahead import ahead
from ifo.embed.pose.crops import colours_at
from ifo.embed.pose.finder import Finder, Sighting
from ifo.embed.pose.fit import fit_shot
from ifo.embed.pose.limbs import consistent_limbs, without_flicks
from ifo.embed.pose.shots import gaps, shots, spikes, windows, without_repeats
from ifo.embed.pose.travel import over_ground
from ifo.embed.reading import Reading, Status
from ifo.sim.camera import Camera
from ifo.sim.skeleton import ROOT, Skeleton

FEWEST_FRAMES = 4
SHORTEST = 0.2  # seconds
WORST_FIT = 0.035  # the mean distance between the skeleton and the keypoints, in body sizes
LEAST_IDENTITY = 0.75
MIRROR_GAIN = 0.1
SURE = 0.93  # the confidence asked of a body that holds still: a letter can come close, but never bends


def read_poses(finder: Finder, frames: Iterable[tuple[float, Array]]) -> list[Reading]:
    """The clip's reading, in consecutive pieces."""
    sightings = finder.follow(without_repeats(frames))
    pieces = [_read_window(finder.skeleton, window) for window in ahead(windows(sightings))]
    counts = sum((np.bincount(piece.status, minlength=len(Status)) for piece in pieces), np.zeros(len(Status)))
    if counts[Status.USED] < counts[[Status.OTHER_ROBOT, Status.UNREADABLE, Status.FACES_LEFT]].sum():
        # Where most of what looks like a body is not this robot, the rest is a chance resemblance.
        for piece in pieces:
            piece.status[piece.status == Status.USED] = Status.UNREADABLE
    return pieces


def _read_window(skeleton: Skeleton, sightings: list[Sighting]) -> Reading:
    count = len(sightings)
    height, width = sightings[0].grey.shape
    reading = Reading(
        seconds=np.array([sighting.seconds for sighting in sightings]),
        status=np.full(count, Status.ABSENT),
        begins=np.zeros(count, dtype=bool),
        embeddings=np.zeros((count, len(skeleton.names))),
        confidence=np.array([sighting.confidence for sighting in sightings]),
        travel=np.zeros(count, dtype=int),
        pixels=np.array([sighting.pixels for sighting in sightings]) / width,
    )
    for rows in shots(skeleton, sightings):
        reading.status[rows] = Status.TOO_SHORT
        if len(rows) < FEWEST_FRAMES:
            continue
        identity, mirrored = np.mean([(sightings[row].identity, sightings[row].mirrored) for row in rows], axis=0)
        faces_left = mirrored > max(LEAST_IDENTITY, identity * reading.confidence[rows].mean() + MIRROR_GAIN)
        if faces_left or identity < LEAST_IDENTITY:
            reading.status[rows] = Status.FACES_LEFT if faces_left else Status.OTHER_ROBOT
            continue
        pixels, weights, crops, boxes = (
            np.array([getattr(sightings[row], name) for row in rows]) for name in ("pixels", "weights", "crop", "box")
        )
        fit = fit_shot(skeleton, pixels, weights**2, width, height)
        if mirrored > LEAST_IDENTITY and _bends_backward(skeleton, fit.poses):
            reading.status[rows] = Status.FACES_LEFT
            continue
        fitted = consistent_limbs(
            skeleton, fit.poses, reading.seconds[rows], partial(_colours, crops, boxes, fit.camera)
        )
        points = skeleton.points(fitted)
        reading.pixels[rows] = fit.camera.project(points) / width
        shapes = (points - fitted[:, None, :3]) / skeleton.size
        good = (fit.errors < WORST_FIT) & (np.median(fit.errors) < 0.7 * WORST_FIT) & ~_glitches(shapes)
        reading.status[rows[~good]] = Status.UNREADABLE
        for part in _unbroken(reading.seconds[rows], shapes, np.flatnonzero(good)):
            own = rows[part]
            if len(own) < FEWEST_FRAMES or np.ptp(reading.seconds[own]) < SHORTEST:
                continue
            if reading.confidence[own].mean() < SURE and _is_rigid(skeleton, fitted[part]):
                reading.status[own] = Status.RIGID
            else:
                greys = [sightings[row].grey for row in own]
                steady = without_flicks(skeleton, fitted[part], reading.seconds[own])
                poses, source = over_ground(skeleton, fit.camera, steady, greys, reading.seconds[own])
                reading.embeddings[own], reading.travel[own] = poses, source
                reading.status[own], reading.begins[own[0]] = Status.USED, True
    return reading


def _colours(crops: Array, boxes: Array, camera: Camera, points: Array) -> Array:
    return colours_at(crops, boxes, camera.project(points))


def _bends_backward(skeleton: Skeleton, poses: Array) -> bool:
    """Whether the joints are well past their limits, and would be within them if they bent the other way."""
    own, opposite = (np.abs(signed - np.clip(signed, *skeleton.limits.T)).sum(1).mean() for signed in (poses, -poses))
    return bool(own > 0.2 and opposite < own / 3)


def _is_rigid(skeleton: Skeleton, poses: Array) -> bool:
    lower, upper = np.percentile(skeleton.unwrap(poses)[:, ROOT:], [20, 80], axis=0)
    return bool((upper - lower).max() < 0.2)


def _changes(later: Array, earlier: Array) -> Array:
    return np.sqrt(np.square(later - earlier).sum(-1).mean(-1))


def _glitches(shapes: Array) -> Array:
    """[T] frames that leap away from two neighbours which agree with each other."""
    detour = _changes(shapes[1:-1], (shapes[2:] + shapes[:-2]) / 2)
    return np.pad(spikes(detour, least=0.035) & (detour > _changes(shapes[2:], shapes[:-2])), 1)


def _unbroken(seconds: Array, shapes: Array, rows: Array) -> list[Array]:
    """`rows` split at long gaps and at episode resets, where the pose leaps and stays."""
    if len(rows) < FEWEST_FRAMES:
        return []
    resets = spikes(_changes(shapes[rows[1:]], shapes[rows[:-1]]) / np.diff(rows), least=0.05)
    edges = [0, *(np.flatnonzero(resets | gaps(seconds, rows)) + 1), len(rows)]
    return [rows[start:end] for start, end in pairwise(edges)]
