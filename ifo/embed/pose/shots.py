"""Divide a clip into shots: stretches of one camera with the body in view."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from scipy import ndimage

from ifo.arrays import Array
from ifo.embed.pose.crops import box_around, shrunk
from ifo.embed.pose.finder import SEEN, Sighting
from ifo.sim.skeleton import Skeleton

LONGEST_REPEAT = 0.14  # seconds; a picture that holds for longer shows a still scene, not a repeated frame
LONGEST_GAP = 0.15  # seconds without a body that are bridged
WINDOW_FRAMES = 450  # a longer shot is read in pieces, which bounds memory


def without_repeats(frames: Iterable[tuple[float, Array]]) -> Iterator[tuple[float, Array]]:
    """Drop the copies that a screen recorder makes when it runs faster than what it records."""
    last_seconds, last = -np.inf, None
    for seconds, frame in frames:
        small = shrunk(frame, 1 / 4)
        if last is None or seconds - last_seconds > LONGEST_REPEAT or cv2.norm(small, last, cv2.NORM_INF) > 6:
            last_seconds, last = seconds, small
            yield seconds, frame


def windows(sightings: Iterable[Sighting]) -> Iterator[list[Sighting]]:
    """Runs of at most WINDOW_FRAMES; the last is not left short if the clip is longer than one."""
    held: list[Sighting] = []
    for sighting in sightings:
        held.append(sighting)
        if len(held) == WINDOW_FRAMES:
            yield held[: WINDOW_FRAMES * 3 // 4]
            del held[: WINDOW_FRAMES * 3 // 4]
    if held:
        yield held


def shots(skeleton: Skeleton, sightings: list[Sighting]) -> list[Array]:
    """The indices of the frames with a body, split at long gaps, at cuts, and where the body leaps."""
    seen = np.flatnonzero([sighting.confidence >= SEEN for sighting in sightings])
    if len(seen) < 2:
        return [seen] if len(seen) else []
    boxes = box_around(skeleton, np.array([sightings[index].pixels for index in seen]))
    # Averaging is several times faster by a whole factor.
    samples = (cv2.resize(sightings[index].grey, (120, 90)) for index in seen)
    thumbnails = np.array([cv2.resize(sample, (12, 9), interpolation=cv2.INTER_AREA) for sample in samples])
    picture_change = np.abs(np.diff(thumbnails.astype(float), axis=0)).mean((1, 2))
    body_change = np.linalg.norm(np.diff(boxes, axis=0), axis=1) / boxes[1:, 2] / np.diff(seen)
    breaks = spikes(picture_change / np.diff(seen), least=6) | spikes(body_change, least=0.25)
    return np.split(seen, np.flatnonzero(breaks | gaps(np.array([s.seconds for s in sightings]), seen)) + 1)


def gaps(seconds: Array, rows: Array) -> Array:
    """[len(rows) - 1] whether too much is missing between consecutive `rows` to bridge it."""
    return np.diff(seconds[rows]) > np.median(np.diff(seconds)) + LONGEST_GAP


def spikes(changes: Array, least: float) -> Array:
    """Whether each change is at least `least`, and far above those around it."""
    return (changes > least) & (changes > 3.5 * ndimage.percentile_filter(changes, 70, 11, mode="mirror"))
