"""Judge a policy that follows a clip by the clock."""

import numpy as np

from ifo.learn.judge import CLOSE_SHARE, REHEARSALS, idle_rehearsals
from ifo.policy import Policy
from ifo.rewards.tracking import FURTHEST, Tracking
from ifo.sim.pool import Pool
from ifo.sim.rehearsal import Rehearsal


class TrackingJudge:
    """Its cost is the mean distance from the clip, which is the furthest after a fall."""

    def __init__(self, pool: Pool, tracking: Tracking, clock_steps: int) -> None:
        self.pool, self.tracking = pool, tracking
        self.ages = np.arange(1, max(clock_steps // pool.viewing.stride, 1) + 1) * pool.viewing.stride
        self.idle = self._distance(idle_rehearsals(pool))

    def __call__(self, policy: Policy, cost_to_beat: float, wary: bool) -> dict[str, float]:
        rehearsals = self.pool.rehearse(policy, REHEARSALS)
        distance, falls = self._distance(rehearsals), float(np.mean([own.terminated for own in rehearsals]))
        learned = distance < CLOSE_SHARE * self.idle and not falls
        return {"cost": distance, "learned": learned, "distance": distance, "idle_distance": self.idle, "falls": falls}

    def _distance(self, rehearsals: list[Rehearsal]) -> float:
        distances = np.full((len(rehearsals), len(self.ages)), FURTHEST)
        for row, rehearsal in zip(distances, rehearsals, strict=True):
            embeddings = self.tracking.demonstration.space.embed(rehearsal.views[: len(row)])
            row[: len(embeddings)] = self.tracking.distances(embeddings, self.ages[: len(embeddings)])
        return float(distances.mean())
