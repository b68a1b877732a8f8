"""Judge a policy by how near its motion comes to the demonstration's. The environment's reward has no say."""

import numpy as np

from ifo.embed.demonstration import Demonstration
from ifo.embed.likeness import Likeness, likeness
from ifo.policy import Policy
from ifo.sim.pool import Pool
from ifo.sim.rollout import Episodes, Rehearsal

REHEARSALS = 2  # episodes that judge each round's policy
CONFIRMATIONS, WARY_CONFIRMATIONS = 6, 32  # that a promising one then plays, shared among its modes
FALL_WEIGHT = 1.5  # an agent that always falls is about as far off as one that stands still
CLOSE_ENOUGH = 0.35, 0.7  # the range of the distance that counts as learned, whatever an idle agent's is
# A gait that needs no more training: its distance at most, and at most as a share of an idle agent's; and its speed
# as a share of the clips', whose standing starts pull theirs down.
MATCHED_DISTANCE, MATCHED_SHARE, MATCHED_SPEEDS = 0.5, 0.25, (0.95, 1.2)
LEAST_TRAVEL = 0.3  # m/s


def rehearsed_likeness(shown: Demonstration, rehearsals: list[Rehearsal]) -> Likeness:
    return likeness(shown, [shown.space.embed(rehearsal.views) for rehearsal in rehearsals])


class Judge:
    def __init__(self, pool: Pool, shown: Demonstration) -> None:
        self.pool, self.shown = pool, shown
        pool.begin(Episodes(pool.task.episode_steps), seed=0)
        idle = pool.rehearse(None, REHEARSALS)
        self.idle_distances = np.array([rehearsed_likeness(own, idle).distance for own in shown.by_mode])

    def __call__(self, policy: Policy, cost_to_beat: float, terminated: bool) -> dict[str, float]:
        idle = self.idle_distances
        rehearsals = self.pool.rehearse(policy, REHEARSALS)
        likenesses, falls = self._likenesses(rehearsals), self._falls(rehearsals)
        # Where idling is itself close to the demonstration, a promising policy need not beat it.
        promising = min(cost_to_beat, max(0.6 * idle.mean(), CLOSE_ENOUGH[0]))
        if not falls and np.mean([own.distance for own in likenesses]) <= promising:
            # Among many policies that fall or get stuck now and then, one will get through a short audition by luck.
            wary = (terminated and self.shown.falls_are_failures) or all(map(_keeps_up, likenesses, idle))
            count = -(-(WARY_CONFIRMATIONS if wary else CONFIRMATIONS) // len(idle))
            rehearsals += self.pool.rehearse(policy, count, until_a_fall=self.shown.falls_are_failures)
            falls = self._falls(rehearsals)
            likenesses = likenesses if falls else self._likenesses(rehearsals)
        distances = np.array([own.distance for own in likenesses])
        # Only poses have real units, in which a distance can be small whatever an idle agent's is.
        least = CLOSE_ENOUGH[0] * self.shown.space.steady
        learned = not falls and (distances < np.clip(0.6 * idle, least, CLOSE_ENOUGH[1])).all()
        return {
            "cost": float(distances.mean() + FALL_WEIGHT * falls),
            "learned": bool(learned),
            "matched": bool(learned and all(map(_keeps_up, likenesses, idle))),
            "distance": float(distances.mean()),
            "idle_distance": float(idle.mean()),
            "falls": falls,
        }

    def _likenesses(self, rehearsals: list[Rehearsal]) -> list[Likeness]:
        return [
            rehearsed_likeness(shown, [own for own in rehearsals if own.mode == mode])
            for mode, shown in enumerate(self.shown.by_mode)
        ]

    def _falls(self, rehearsals: list[Rehearsal]) -> float:
        """The chance of a fall in a whole episode, from their rate over the steps that were played."""
        falls = sum(rehearsal.terminated for rehearsal in rehearsals) * self.shown.falls_are_failures
        episodes = sum(len(rehearsal.actions) for rehearsal in rehearsals) / self.pool.task.episode_steps
        return float(1 - np.exp(-falls / episodes))


def _keeps_up(own: Likeness, idle_distance: float) -> bool:
    """Whether the demonstration travels, and the agent travels as fast, in much the same way."""
    if own.speed is None or own.shown_speed is None or abs(own.shown_speed) < LEAST_TRAVEL:
        return False
    close = own.distance < min(MATCHED_DISTANCE, MATCHED_SHARE * idle_distance)
    return close and MATCHED_SPEEDS[0] < own.speed / own.shown_speed < MATCHED_SPEEDS[1]
