"""How far the agent's motion is from the demonstration's, without any reward."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.embed.pose.space import PoseSpace
from ifo.sim.skeleton import X

SAMPLES = 400


@dataclass(frozen=True)
class Likeness:
    """Pairs of the agent and of the demonstration are matched one to one, as cheaply as possible.

    So the agent must pass through the same motions, and spend the same share of its time in each.
    """

    distance: float  # between matched pairs, in units of the demonstration's own spread
    pose_degrees: float | None = None  # between their angles
    rhythm_degrees: float | None = None  # between how far those angles turn within a pair
    speed_gap: float | None = None  # m/s between the two mean velocities over the ground, if the clips show it
    speed: float | None = None  # m/s, the agent's along x
    shown_speed: float | None = None  # m/s, the demonstration's, if the clips show it


def likeness(demonstration: Demonstration, episodes: list[Array]) -> Likeness:
    """`episodes` holds the agent's embeddings [T, E]. One that is shorter than a pair holds its last one."""
    episodes = [
        np.pad(rows, ((0, max(0, demonstration.lag + 1 - len(rows))), (0, 0)), mode="edge") for rows in episodes
    ]
    shown, done = demonstration.pairs(demonstration.tracks), demonstration.pairs(episodes)
    (shown_before, shown_after), (before, after) = _sampled(*shown), _sampled(*done)
    costs = cdist(demonstration.standardised(shown_before, shown_after), demonstration.standardised(before, after))
    _, match = linear_sum_assignment(costs - costs.mean(0))  # the same match, found sooner
    space = demonstration.space
    distance = float(costs[np.arange(SAMPLES), match].mean() / np.sqrt(len(space.precision())))
    if not isinstance(space, PoseSpace):
        return Likeness(distance)

    skeleton, pair_seconds = space.skeleton, demonstration.lag * demonstration.view_seconds

    def degrees(differences: Array) -> float:
        return float(np.degrees(np.abs(differences[:, space.readable & skeleton.hinged]).mean()))

    shown_velocity, velocity = ((later - earlier)[:, :2].mean(0) / pair_seconds for earlier, later in (shown, done))
    return Likeness(
        distance,
        degrees(skeleton.difference(before[match], shown_before)),
        degrees(skeleton.difference(after, before)[match] - skeleton.difference(shown_after, shown_before)),
        float(np.linalg.norm(velocity - shown_velocity)) if space.readable[X] else None,
        float(velocity[X]),
        float(shown_velocity[X]) if space.readable[X] else None,
    )


def _sampled(before: Array, after: Array) -> tuple[Array, Array]:
    """Evenly over time, by steps of the golden ratio, which no gait's period can fall in with."""
    rows = (np.arange(SAMPLES) * (np.sqrt(5) - 1) / 2 % 1 * len(before)).astype(int)
    return before[rows], after[rows]
