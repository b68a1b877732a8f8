"""TCN's reward (Sermanet et al. 2018): be where the demonstration is at the same moment."""

import numpy as np

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.embed.images import ImageSpace
from ifo.sim.rollout import Rollout

ALPHA, BETA, GAMMA = 0.5, 1.0, 1e-3
FURTHEST = 2.0  # on the unit sphere


class Tracking:
    """`−α d² − β √(γ + d²)`, with `d` the distance to the nearest clip. A clip that has ended holds its last frame."""

    def __init__(self, demonstration: Demonstration, step_seconds: float) -> None:
        assert isinstance(demonstration.space, ImageSpace)
        self.demonstration, self.step_seconds = demonstration, step_seconds
        self.unit = np.linalg.norm(demonstration.space.projection[:, 0])  # the projection only turns and scales

    def distances(self, embeddings: Array, ages: Array) -> Array:
        """[...] for embeddings [..., E] that were seen after `ages` [...] steps of their episodes."""
        moments = ages * self.step_seconds / self.demonstration.view_seconds
        distances = np.full(moments.shape, np.inf)
        for rows in self.demonstration.tracks:
            shown = np.stack([np.interp(moments, np.arange(len(rows)), column) for column in rows.T], axis=-1)
            distances = np.minimum(distances, np.linalg.norm(embeddings - shown, axis=-1) / self.unit)
        return distances

    def score(self, rollout: Rollout) -> tuple[Array, Array]:
        distances = self.distances(rollout.views[self.demonstration.lag :], rollout.at_views(rollout.ages))
        self.distance = float(distances.mean())
        rewards = rollout.at_steps(_reward(distances))
        # Every reward is negative, so an end that cost nothing would pay the agent to fall.
        return rewards, np.full_like(rewards, _reward(np.array(FURTHEST)))

    def update(self, rollout: Rollout) -> dict[str, float]:
        return {"tracking_distance": self.distance}


def _reward(distances: Array) -> Array:
    return -ALPHA * distances**2 - BETA * np.sqrt(GAMMA + distances**2)
