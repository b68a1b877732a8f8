"""Group clips into modes by what the body does in them, and follow the mode through a clip.

InfoGAIL's codes, left alone, often miss the demonstrators' modes. They start from this grouping instead.
"""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.spatial.distance import pdist

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration, Stretch
from ifo.errors import FootageError

# Distances between styles: at which a clip is cut in two, `auto` sees two modes, and two cannot be told apart.
CHANGE, DISTINCT, SAME = 1.8, 0.65, 0.35
SCATTERS = 3.0  # `auto` also wants modes this many times as far apart as their own clips are from them
SHORTEST_PART, CUT_SPACING = 2.5, 0.25  # seconds
LEAST_SECONDS = 1.5  # that can found a mode
LASTING_SECONDS = 5.0  # a behaviour that is briefer, and that no clip is mostly of, is a phase and not a mode
MOST_MODES = 8


@dataclass(frozen=True, eq=False)
class _Part:
    """Stretches of one clip that show one behaviour."""

    stretches: list[Stretch]
    style: Array
    seconds: float
    share: float  # of its clip


def group(shown: Demonstration, wanted: int | Literal["auto"]) -> Demonstration:
    """With a mode for each stretch. Mode 0 has the most footage."""
    ordered = sorted(shown.stretches, key=lambda stretch: (stretch.clip, stretch.start))
    clips = [shown.keeping(own) for _, own in groupby(ordered, key=lambda stretch: stretch.clip)]
    parts = [part for clip in clips for part in _parts(clip, clip.seconds)]
    groupings = _groupings(parts, MOST_MODES if wanted == "auto" else wanted)
    if wanted == "auto":
        labels = [own for own in groupings if _separations(parts, own)[1] > 1 and _all_last(parts, own)][-1]
    else:
        supported = [own for own in groupings if _separations(parts, own)[0] > SAME]
        if (most := int(supported[-1].max()) + 1) < wanted:
            raise FootageError(
                f"--modes {wanted} is more than this footage supports: at most {most} can be told apart in its"
                f" {len(clips)} readable clip{'s' * (len(clips) > 1)}. Use fewer, or --modes auto."
            )
        labels = supported[-1]
    ranks = np.argsort(np.argsort(-np.bincount(labels, [part.seconds for part in parts]), kind="stable"))
    stretches = [
        replace(stretch, mode=int(ranks[label]))
        for part, label in zip(parts, labels, strict=True)
        for stretch in part.stretches
    ]
    remarks = shown.remarks
    if _separations(parts, labels)[1] < 1:
        remarks += (
            "Some of these modes differ little, so their codes may behave alike. --modes auto would find fewer.",
        )
    return replace(shown, stretches=sorted(stretches, key=lambda own: -len(own.rows)), remarks=remarks)


def timeline(log_probabilities: Array, switch_cost: float) -> Array:
    """The likeliest modes [T] for evidence [T, K], where each change costs `switch_cost` (Viterbi)."""
    scores, sources = np.zeros(log_probabilities.shape[1]), []
    for evidence in log_probabilities:
        switching = scores.max() - switch_cost
        sources.append(np.where(scores >= switching, np.arange(len(scores)), scores.argmax()))
        scores = np.maximum(scores, switching) + evidence
    path = [int(scores.argmax())]
    for source in reversed(sources[1:]):
        path.append(int(source[path[-1]]))
    return np.array(path[::-1])


def _parts(clip: Demonstration, clip_seconds: float) -> list[_Part]:
    """Cut where the styles before and after differ most, for as long as they differ enough."""
    before, after = clip.pairs(clip.tracks)
    count, least = len(before), round(SHORTEST_PART / clip.view_seconds)
    cuts = range(least, count - least, max(round(CUT_SPACING / clip.view_seconds), count // 100, 1))
    if clip.space.steady and cuts:

        def style(first: int, end: int) -> Array:
            rows = slice(max(first, 0), end)
            return clip.space.style(before[rows], after[rows])

        # Nearby seconds only: a long clip may come back to a behaviour.
        gaps = [np.linalg.norm(style(cut - 2 * least, cut) - style(cut, cut + 2 * least)) for cut in cuts]
        if max(gaps) > CHANGE:
            return [part for side in _cut(clip, cuts[np.argmax(gaps)]) for part in _parts(side, clip_seconds)]
    return [_Part(clip.stretches, clip.space.style(before, after), clip.seconds, clip.seconds / clip_seconds)]


def _cut(clip: Demonstration, pairs: int) -> tuple[Demonstration, Demonstration]:
    """After that many pairs."""
    earlier, later = [], []
    for stretch in clip.stretches:
        row = max(pairs, 0)
        earlier.append(clip.part(stretch, 0, row))
        later.append(clip.part(stretch, row, len(stretch.rows)))
        pairs -= len(stretch.rows) - clip.lag
    return clip.keeping(earlier), clip.keeping(later)


def _groupings(parts: list[_Part], most: int) -> list[Array]:
    """Labels for 1, 2, … modes, by Ward's method. A glimpse is too noisy to found a mode, and joins the nearest."""
    styles = np.array([part.style for part in parts])
    founders = styles[[part.seconds >= LEAST_SECONDS for part in parts]]
    groupings = [np.zeros(len(parts), dtype=int)]
    if len(founders) > 1:
        for labels in cut_tree(ward(founders)).T[::-1][1:most]:
            centres = np.array([founders[labels == label].mean(0) for label in range(labels.max() + 1)])
            nearest = np.linalg.norm(styles[:, None] - centres, axis=-1).argmin(1)
            if len(set(nearest)) == len(centres):
                groupings.append(nearest)
    return groupings


def _separations(parts: list[_Part], labels: Array) -> tuple[float, float]:
    """The least distance between two modes' centres; and the least as a multiple of what `auto` asks for.

    It asks for more where clips scatter within their modes, and where one or two misread clips could make a mode.
    """
    counts = np.bincount(labels)
    if len(counts) == 1:
        return np.inf, np.inf
    styles, seconds = np.array([part.style for part in parts]), np.array([part.seconds for part in parts])
    centres = np.array([np.average(styles[labels == own], 0, seconds[labels == own]) for own in range(len(counts))])
    scatter = np.median(np.linalg.norm(styles - centres[labels], axis=1))
    fewest = np.minimum.outer(counts, counts)[np.triu_indices(len(counts), 1)]
    distances = pdist(centres)
    return distances.min(), (distances / np.maximum(DISTINCT * (1 + 2 / fewest**2), SCATTERS * scatter)).min()


def _all_last(parts: list[_Part], labels: Array) -> bool:
    lasting = [part.share > 0.5 or part.seconds >= LASTING_SECONDS for part in parts]
    return bool(np.bincount(labels, lasting).all())
