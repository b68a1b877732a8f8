"""Judge a policy by how near its motion comes to the demonstration's. The environment's reward has no say."""

import numpy as np

from ifo.embed.demonstration import Demonstration
from ifo.embed.likeness import Likeness, likeness
from ifo.policy import Policy
from ifo.sim.pool import Pool
from ifo.sim.rollout import Episodes, Rehearsal

REHEARSALS = 2  # episodes that judge each round's policy
CONFIRMATIONS, CONFIRMATIONS_AFTER_FALLS = 6, 32  # that a promising one then plays, shared among its modes
FALL_WEIGHT = 1.5  # an agent that always falls is about as far off as one that stands still
CLOSE_ENOUGH = 0.35, 0.7  # the range of the distance that counts as learned, whatever an idle agent's is
# A gait that needs no more training. Its speed is a share of the clips', whose standing starts pull theirs down.
MATCHED_DISTANCE, MATCHED_SPEEDS, LEAST_TRAVEL = 0.5, (0.95, 1.2), 0.3  # the last in m/s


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
        if not falls and np.mean([own.distance for own in likenesses]) <= min(cost_to_beat, 0.6 * idle.mean()):
            # Among many policies that fall now and then, one will get through a short audition by luck.
            wary = terminated and self.shown.falls_are_failures
            count = -(-(CONFIRMATIONS_AFTER_FALLS if wary else CONFIRMATIONS) // len(idle))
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
            "matched": bool(learned and all(map(_keeps_up, likenesses))),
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


def _keeps_up(own: Likeness) -> bool:
    """Whether the demonstration travels, and the agent travels as fast, in much the same way."""
    if own.speed is None or own.shown_speed is None or abs(own.shown_speed) < LEAST_TRAVEL:
        return False
    return own.distance < MATCHED_DISTANCE and MATCHED_SPEEDS[0] < own.speed / own.shown_speed < MATCHED_SPEEDS[1]
