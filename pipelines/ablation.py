"""InfoGAIL's settings, one changed at a time, on the passing task: `python -m pipelines.ablation [NAME[:SEED] ...]`.

The budget is short, since with a long one they all succeed. Each run adds a row to docs/ablation.csv.
"""

import sys
from typing import Any

from ifo.arrays import Array
from pipelines.driving import sides_kept, train
from pipelines.tables import DOCS, measure_missing

STEPS = 16_000


def no_bumps(observations: Array) -> Array:
    return -5 * observations[:, -1]


CHANGES: dict[str, dict[str, Any]] = {
    "plain": {},
    "wasserstein": {"objective": "wasserstein"},
    "replay": {"replay": 8},
    "no_information": {"information": 0.0},
    "state_reward": {"state_reward": no_bumps},
    "resnet18": {"encoder": "resnet18"},
}


def measure(name: str, seed: int) -> dict[str, Any]:
    run = train("pass", seed, f"-{name}", steps=STEPS, **{"replay": 0} | CHANGES[name])
    return sides_kept("pass", run, episodes=15) | {"seconds": round(run["seconds"])}


if __name__ == "__main__":
    measure_missing(DOCS / "ablation.csv", sys.argv[1:] or list(CHANGES), measure)
