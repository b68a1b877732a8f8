"""InfoGAIL on the folders of `pipelines.mixtures`: `python -m pipelines.modes [NAME[:SEED] ...]`.

Each run adds a row to docs/modes.csv, unless it is there. Lists in a row have an entry for each true gait.
"""

import json
import shutil
import sys
from contextlib import closing
from itertools import islice, permutations
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count
from scipy.optimize import linear_sum_assignment

import ifo
from ifo.commands.play import Relay
from ifo.run import Run
from ifo.sim.episodes import Stage
from ifo.sim.skeleton import PITCH, X
from ifo.sim.stored import task_of
from ifo.sim.task import open_task
from pipelines.mixtures import MIXTURES, SECONDS, Mixture, film
from pipelines.tables import measure_missing
from pipelines.timing import timed

TABLE, WORK = Path("docs/modes.csv"), Path("runs/modes")
EPISODES = 10


def judge(mixture: Mixture, run: Path) -> dict[str, Any]:
    truth, modes = film(mixture), json.loads((run / "modes.json").read_text())
    gaits = [[name for name in truth if truth[name]["expert"] == expert] for expert in mixture.counts]
    counts = [
        [sum(modes["clips"].get(name) == mode for name in names) for mode in range(modes["count"])] for names in gaits
    ]
    matched, codes = linear_sum_assignment(counts, maximize=True)
    figures: dict[str, list[Any]] = {name: [] for name in ("completed", "speed", "clips_speed", "posture_degrees")}
    with closing(Stage(task := open_task(mixture.env))) as stage:
        for gait, code in zip(matched, codes, strict=True):
            episodes = [stage.episode(ifo.load(run, int(code)), seed) for seed in range(EPISODES)]
            # The clips show an episode's first seconds, with its standing start, so the agent's are compared.
            poses = [episode.poses[: round(SECONDS / task.step_seconds)] for episode in episodes]
            speed = np.mean([(rows[-1, X] - rows[0, X]) / (len(rows) * task.step_seconds) for rows in poses])
            shown = {key: np.mean([truth[name][key] for name in gaits[gait]], axis=0) for key in ("speed", "degrees")}
            posture = np.abs(np.degrees(np.concatenate(poses).mean(0)[PITCH:]) - shown["degrees"]).mean()
            values = (
                sum(not episode.terminated for episode in episodes),
                f"{speed:.2f}",
                f"{shown['speed']:.2f}",
                f"{posture:.1f}",
            )
            for column, value in zip(figures.values(), values, strict=True):
                column.append(value)
    grouped = f"{np.array(counts)[matched, codes].sum()}/{len(truth)}"
    return {"modes": modes["count"], "grouped": grouped} | {
        key: " ".join(map(str, own)) for key, own in figures.items()
    }


def switches(run: Path) -> str:
    """For each change of code at 4 s, how many of 5 episodes go on for 4 s more."""
    policy, survived = ifo.load(run), []
    with closing(Stage(task := task_of(Run(run), None))) as stage:
        steps = round(4 / task.step_seconds)
        for pair in permutations(range(policy.context.modes), 2):
            relays = (Relay([policy.in_mode(mode) for mode in pair], steps) for _ in range(5))
            count = sum(
                len(list(islice(stage.steps(relay, seed), 2 * steps))) == 2 * steps for seed, relay in enumerate(relays)
            )
            survived.append(f"{pair[0]}→{pair[1]}: {count}")
    return "; ".join(survived)


def measure(case: str, seed: int) -> dict[str, Any]:
    mixture, run = MIXTURES[case], WORK / f"{case}-{seed}"
    film(mixture)
    shutil.rmtree(run, ignore_errors=True)
    seconds, _ = timed("train", mixture.folder, "--env", mixture.env, "--modes", "auto", "--seed", seed, "--out", run)
    steps = json.loads((run / "summary.json").read_text())["steps"]
    return judge(mixture, run) | {
        "steps": steps,
        "cores": cpu_count(),
        "seconds": round(seconds),
        "switches": switches(run),
    }


if __name__ == "__main__":
    measure_missing(TABLE, sys.argv[1:] or list(MIXTURES), measure)
