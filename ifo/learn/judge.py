"""Judge a policy by how near its motion comes to the demonstration's. The environment's reward has no say."""

from dataclasses import dataclass

import numpy as np

from ifo.arrays import Array
from ifo.embed.demonstration import Demonstration
from ifo.embed.likeness import likeness
from ifo.learn.standing import FAIR_SPEED, VISIBLE_GAIN
from ifo.policy import Policy
from ifo.sim.pool import Pool
from ifo.sim.rehearsal import Rehearsal
from ifo.sim.rollout import Episodes
from ifo.sim.skeleton import X

REHEARSALS = 2  # episodes in each mode that judge each round's policy
CONFIRMATIONS, WARY_CONFIRMATIONS = 8, 32  # that a promising one then plays
STARTS, START_SECONDS = 64, 2.5  # and so many beginnings, if it can topple: a gait is frailest as it sets off
FALL_WEIGHT = 1.5  # an agent that always falls is about as far off as one that stands still
LAG_WEIGHT = 0.5  # of the share by which its speed is off
OFF_PACE_COST = 0.04  # for any lag at all, so that a policy which keeps pace wins a near tie
EASED_WEIGHT = 0.5  # of the distance from a gait that was eased
# The distance that counts as learned is a share of an idle agent's, held within a range.
CLOSE_SHARE, CLOSE_RANGE = 0.6, (0.35, 0.7)
MATCHED_DISTANCE, MATCHED_SHARE = 0.3, 0.25  # the same for a gait that needs no more training
LEAST_TRAVEL = 0.3  # m/s: slower clips set no speed to keep up with
KEEPING_UP = 0.96, 1.15  # speeds as shares of the clips'
CRUISE_SECONDS = 1.5  # a few strides, or a standing start


@dataclass(frozen=True, eq=False)
class _Played:
    mode: int
    embeddings: Array
    steps: int
    fell: bool


def idle_rehearsals(pool: Pool) -> list[Rehearsal]:
    pool.begin(Episodes(pool.task.episode_steps), seed=0)
    return pool.rehearse(None, REHEARSALS)


def cruising_speed(shown: Demonstration) -> float:
    """The clips' median along x, which standing starts do not pull down as they do the mean. 0 if they show none."""
    if not shown.space.travel().any():
        return 0.0
    span = min(round(CRUISE_SECONDS / shown.view_seconds), max(map(len, shown.tracks)) - 1)
    metres = np.concatenate([rows[span:, X] - rows[:-span, X] for rows in shown.tracks])
    return float(np.median(metres) / (span * shown.view_seconds))


def wanted_speed(shown: Demonstration) -> float | None:
    """The cruising speed, if the clips travel."""
    return speed if abs(speed := cruising_speed(shown)) >= LEAST_TRAVEL else None


def speed_under_way(episodes: list[Array], view_seconds: float) -> float:
    """The agent's mean along x after its start. A median would hide the episodes in which it stalls."""
    later = [rows[min(round(CRUISE_SECONDS / view_seconds), len(rows) // 2) :, X] for rows in episodes]
    return float(sum(xs[-1] - xs[0] for xs in later) / max(sum(len(xs) - 1 for xs in later), 1) / view_seconds)


class Judge:
    def __init__(self, pool: Pool, shown: Demonstration, eased: bool = False) -> None:
        """Of an `eased` gait it asks less likeness, and any policy that stays up is promising."""
        self.pool, self.shown, self.eased = pool, shown, eased
        idle = [shown.space.embed(own.views) for own in idle_rehearsals(pool)]
        self.idle = np.array([likeness(own, idle).distance for own in shown.by_mode])
        self.speeds = np.array([wanted_speed(own) or np.nan for own in shown.by_mode])
        self.one_plain_gait = self.speeds.size == 1 and bool(np.isfinite(self.speeds[0])) and not eased
        may_stumble = self.one_plain_gait and shown.falls_are_failures and pool.topples()
        self.start_steps = round(START_SECONDS / pool.task.step_seconds) if may_stumble else 0
        # Only poses have real units, in which a distance can be small whatever an idle agent's is.
        self.close = np.clip(CLOSE_SHARE * self.idle, CLOSE_RANGE[0] * shown.space.steady, CLOSE_RANGE[1])

    def __call__(self, policy: Policy, cost_to_beat: float, wary: bool) -> dict[str, float]:
        """Be `wary` where policies fall now and then: one of many will get through a short audition by luck."""
        played = self._play(policy, REHEARSALS)
        verdict = self._verdict(played)
        # Where idling is itself close to the demonstration, a promising policy need not beat it.
        near = verdict["close"] or verdict["distance"] < CLOSE_RANGE[0] or self.eased
        if near and not verdict["falls"] and verdict["cost"] <= cost_to_beat:
            wary = wary and not self._soon_replaced(verdict, cost_to_beat)
            count = WARY_CONFIRMATIONS if wary else CONFIRMATIONS // len(self.idle)
            stumbles = self._stumbles(policy) if self.start_steps else []
            confirming = stumbles or self._play(policy, max(count, 1), until_a_fall=self.shown.falls_are_failures)
            if falls := self._falls(played + confirming):  # those episodes were cut short, and show no gait
                verdict |= {"cost": verdict["cost"] + FALL_WEIGHT * falls, "stumbled": self._stumbled(confirming)}
                return verdict | {"falls": falls} | dict.fromkeys(("learned", "paced", "matched"), False)
            return self._verdict(played + confirming)
        return verdict

    def _soon_replaced(self, verdict: dict[str, float], cost_to_beat: float) -> bool:
        """A gait that still lags the clips, and gains fast. Modes and eased gaits may lag for good."""
        lags = verdict.get("speed_ratio", 1) < KEEPING_UP[0]
        return lags and verdict["cost"] < (1 - VISIBLE_GAIN) * cost_to_beat and self.one_plain_gait

    def _stumbles(self, policy: Policy) -> list[_Played]:
        """The beginnings that were played, if one of them ended in a fall."""
        starts = self._play(policy, STARTS, until_a_fall=True, steps=self.start_steps)
        return starts if any(own.fell for own in starts) else []

    def _play(
        self, policy: Policy, episodes: int, until_a_fall: bool = False, steps: int | None = None
    ) -> list[_Played]:
        failing, embed = self.shown.falls_are_failures, self.shown.space.embed
        return [
            _Played(own.mode, embed(own.views), len(own.actions), own.terminated and failing)
            for own in self.pool.rehearse(policy, episodes, until_a_fall, steps)
        ]

    def _verdict(self, played: list[_Played]) -> dict[str, float]:
        by_mode = [
            (shown, [own.embeddings for own in played if own.mode == mode])
            for mode, shown in enumerate(self.shown.by_mode)
        ]
        distances, falls = np.array([likeness(*own).distance for own in by_mode]), self._falls(played)
        ratios = np.array([speed_under_way(own, shown.view_seconds) for shown, own in by_mode]) / self.speeds
        lags = np.nan_to_num(np.abs(ratios - np.clip(ratios, *KEEPING_UP))).clip(max=1)
        close = (distances < self.close).all()
        learned = close and not falls
        stalls = np.mean(
            [
                speed_under_way([own.embeddings], self.shown.view_seconds) / self.speeds[own.mode] <= FAIR_SPEED
                for own in played
            ]
        )
        paced = learned and np.isfinite(ratios).all() and not lags.any() and not stalls
        unlikeness = distances.mean() * (EASED_WEIGHT if self.eased else 1)
        return {
            "cost": float(unlikeness + LAG_WEIGHT * lags.mean() + OFF_PACE_COST * lags.any() + FALL_WEIGHT * falls),
            "close": bool(close),
            "learned": bool(learned),
            "paced": bool(paced),
            "matched": bool(paced and (distances < np.minimum(MATCHED_DISTANCE, MATCHED_SHARE * self.idle)).all()),
            "distance": float(distances.mean()),
            "idle_distance": float(self.idle.mean()),
            "falls": falls,
            "stumbled": self._stumbled(played),
        } | ({"speed_ratio": float(np.nanmin(ratios)), "stalls": float(stalls)} if np.isfinite(ratios).any() else {})

    def _stumbled(self, played: list[_Played]) -> bool:
        """Whether it fell, but only as it set off."""
        return 0 < max((own.steps for own in played if own.fell), default=0) <= self.start_steps

    def _falls(self, played: list[_Played]) -> float:
        """The chance of a fall in a whole episode, from their rate over the steps that were played."""
        episodes = sum(own.steps for own in played) / self.pool.task.episode_steps
        return float(1 - np.exp(-sum(own.fell for own in played) / episodes))
