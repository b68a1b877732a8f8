"""How far training has come, which policy is the best, and whether more training is likely to help."""

from dataclasses import dataclass, field

MEANINGFUL_GAIN = 0.05
# Lower is better in each. A chance fall can hide a better gait from the cost, and noisy clips can hide it from
# the distance; the discriminator's penalty still eases.
PROGRESS = {"cost", "distance", "slope_penalty"}
NEAR_TIE, VISIBLE_GAIN = 0.03, 0.1
FINE_COST = 0.45  # a gait this close has little left to polish
FAIR_SPEED, FAIR_FALLS = 0.4, 0.9
WORST = 1e9


@dataclass
class Standing:
    steps: int = 0
    seconds: float = 0.0
    best_cost: float = WORST
    best_steps: int = 0
    learned: bool = False
    paced: bool = False  # the kept policy travels as fast as the clips
    paced_steps: int = 0  # when one first did
    matched: bool = False  # the kept policy is so close that more training would not show
    steady: bool = True  # the latest policy, too, moves like the demonstration
    fall_steps: int = 0  # when a judged policy last fell or stalled
    slips: int = 0  # rounds whose policy moved like the demonstration, but fell once under way
    travelled: bool = False  # some policy has kept going at a fair share of the clips' speed
    restart_steps: int = 0  # when the second try began
    gain_steps: int = 0  # when the last meaningful gain was
    marks: dict[str, float] = field(default_factory=dict)  # each measure at its own last one

    def record(self, verdict: dict[str, float]) -> bool:
        """Returns whether this policy is the best so far."""
        for measure in verdict.keys() & PROGRESS:
            if verdict[measure] < (1 - MEANINGFUL_GAIN) * self.marks.get(measure, WORST):
                self.marks[measure], self.gain_steps = verdict[measure], self.steps
        self.steady, falls = bool(verdict.get("close")), verdict.get("falls", 0)
        stalled = verdict.get("speed_ratio", 1) <= FAIR_SPEED
        self.travelled |= self.steady or not (stalled or falls >= FAIR_FALLS)
        self.slips += bool(falls and self.steady and not verdict.get("stumbled"))
        if falls or verdict.get("stalls"):
            self.fall_steps = self.steps
        if verdict["cost"] > self.cost_to_beat or (self.learned and not verdict.get("learned")):
            return False
        self.learned, self.paced, self.matched = (bool(verdict.get(name)) for name in ("learned", "paced", "matched"))
        if self.paced and not self.paced_steps:
            self.paced_steps = self.steps
        self.best_cost, self.best_steps = min(self.best_cost, verdict["cost"]), self.steps
        return True

    def reassess(self, verdict: dict[str, float]) -> None:
        """Take another judge's word on the kept policy."""
        self.best_cost, self.learned = verdict["cost"], bool(verdict.get("learned"))

    @property
    def eased(self) -> bool:
        """Whether the kept policy comes from the second try."""
        return 0 < self.restart_steps < self.best_steps

    @property
    def cost_to_beat(self) -> float:
        """A near tie goes to the later policy, which has had longer to grow steady.

        But a learned one is confirmed, which takes about as long as a round, so it gives way only to a gain.
        One that keeps pace with the clips too gives way only to a visible one.
        """
        margin = -VISIBLE_GAIN if self.paced else -NEAR_TIE if self.learned else NEAR_TIE
        return self.best_cost + margin * abs(self.best_cost)

    @property
    def wary(self) -> bool:
        """Whether a policy with the gait has ever fallen, or any fell or stalled in the later half of training."""
        return self.slips > 0 or self.fall_steps > self.steps / 2

    def converged(self, least_patience: int) -> bool:
        stalled = self.steps - self.gain_steps >= max(least_patience, self.gain_steps / 3)
        polishing = least_patience / (4 if self.best_cost < FINE_COST else 2)
        polished = self.paced and self.steady and self.steps - self.paced_steps >= polishing
        return self.matched or polished or (self.learned and stalled)
