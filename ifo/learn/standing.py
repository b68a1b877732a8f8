"""How far training has come, which policy is the best, and whether more training is likely to help."""

from dataclasses import dataclass

MEANINGFUL_GAIN = 0.05  # of the cost
WORST = 1e9


@dataclass
class Standing:
    steps: int = 0
    seconds: float = 0.0
    best_cost: float = WORST
    best_steps: int = 0
    learned: bool = False
    gain_cost: float = WORST  # the cost at the last meaningful gain
    gain_steps: int = 0

    def record(self, verdict: dict[str, float]) -> bool:
        """Returns whether this policy is the best so far."""
        cost = verdict["cost"]
        if cost < (1 - MEANINGFUL_GAIN) * self.gain_cost:
            self.gain_cost, self.gain_steps = cost, self.steps
        if cost > self.best_cost:
            return False
        self.best_cost, self.best_steps, self.learned = cost, self.steps, bool(verdict["learned"])
        return True

    def converged(self, least_patience: int) -> bool:
        return self.learned and self.steps - self.gain_steps >= max(least_patience, self.gain_steps / 3)
