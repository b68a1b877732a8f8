"""How far training has come, which policy is the best, and whether more training is likely to help."""

from dataclasses import dataclass, field

MEANINGFUL_GAIN = 0.05
# Lower is better in each. A chance fall can hide a better gait from the cost, and noisy clips can hide it from
# the distance; the discriminator's penalty still eases.
PROGRESS = {"cost", "distance", "slope_penalty"}
NEAR_TIE = 0.03
WORST = 1e9


@dataclass
class Standing:
    steps: int = 0
    seconds: float = 0.0
    best_cost: float = WORST
    best_steps: int = 0
    learned: bool = False
    matched: bool = False  # the kept policy is so close that more training would not show
    gain_steps: int = 0  # when the last meaningful gain was
    marks: dict[str, float] = field(default_factory=dict)  # each measure at its own last one

    def record(self, verdict: dict[str, float]) -> bool:
        """Returns whether this policy is the best so far."""
        for measure in verdict.keys() & PROGRESS:
            if verdict[measure] < (1 - MEANINGFUL_GAIN) * self.marks.get(measure, WORST):
                self.marks[measure], self.gain_steps = verdict[measure], self.steps
        if verdict["cost"] > self.cost_to_beat:
            return False
        self.matched = bool(verdict.get("matched"))
        self.best_cost = min(self.best_cost, verdict["cost"])
        self.best_steps, self.learned = self.steps, bool(verdict["learned"])
        return True

    @property
    def cost_to_beat(self) -> float:
        """A near tie goes to the later policy, which has had longer to grow steady."""
        return self.best_cost + NEAR_TIE * abs(self.best_cost)

    def converged(self, least_patience: int) -> bool:
        stalled = self.steps - self.gain_steps >= max(least_patience, self.gain_steps / 3)
        return self.matched or (self.learned and stalled)
