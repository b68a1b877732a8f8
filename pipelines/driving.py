"""The InfoGAIL paper's driving, from first-person videos: `python -m pipelines.driving [COURSE[:SEED] ...]`.

Each run adds a row to docs/driving.csv, unless it is there.
"""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import ifo
from ifo.arrays import Array
from ifo.envs.driving import BEND_RADIUS, BEND_START, FULL_LOCK, STEP_SECONDS
from ifo.video.write import write_video
from pipelines.tables import measure_missing

COURSES = {"pass": "IfoPass-v0", "bend": "IfoBend-v0"}
WORK, TABLE = Path("runs/driving"), Path("docs/driving.csv")
TRAINING_SEEDS, UNSEEN_SEEDS = range(20), range(100, 140)
EPISODES, STEPS = 50, 56_000
WHEELBASE = 0.45  # effective, with the tyres' slip
ALONGSIDE, APEX = 0.0, BEND_START + BEND_RADIUS  # the lead, or the way along the bend, at which the side is taken


def side_of(seed: int) -> int:
    """1 for the left or the inside, which three clips in five take, and 0 for the other."""
    return int(seed % 5 < 3)


def demonstrate(course: str, seed: int) -> tuple[list[Array], float]:
    """The frames of a scripted driver with a line, a pace and a moment to pull out of its own; and its return."""
    random = np.random.default_rng(seed)
    line = (2 * side_of(seed) - 1) * random.uniform(0.48, 0.62)
    throttle, pulls_out = random.uniform(0.15, 0.45), random.uniform(0, 0.6)
    with gymnasium.make(COURSES[course], render_mode="rgb_array") as env:
        _, info = env.reset(seed=seed)
        frames: list[Any] = [env.render()]
        previous, over = info["offset"], False
        while not over:
            target = line if info["along"] > pulls_out else 0
            bend = course == "bend" and info["along"] > BEND_START - 0.8
            steering = bend * np.arctan(WHEELBASE / (BEND_RADIUS - line)) / FULL_LOCK
            steering += (
                1.3 * (target - info["offset"]) - (0.8 + 0.5 * bend) * (info["offset"] - previous) / STEP_SECONDS
            )
            previous = info["offset"]
            _, _, crashed, over, info = env.step(np.array([steering, throttle]) + random.normal(0, 0.08, 2))
            assert not crashed
            frames.append(env.render())
    return frames, float(info["along"])


def clips(course: str, seeds: range) -> Path:
    folder = WORK / f"{course}-clips-{seeds[0]}"
    for seed in seeds:
        if not (clip := folder / f"{seed}.mp4").exists():
            write_video(clip, demonstrate(course, seed)[0], 1 / STEP_SECONDS)
    return folder


def side_taken(env: Any, course: str, policy: Any, seed: int) -> int | None:
    """None if the car touches anything, or never gets far enough."""
    observation, _ = env.reset(seed=seed)
    side, crashed, over = None, False, False
    while not (crashed or over):
        observation, _, crashed, over, info = env.step(policy.predict(observation)[0])
        if side is None and (info["lead"] > ALONGSIDE if course == "pass" else info["along"] > APEX):
            side = int(info["offset"] > 0)
    return None if crashed else side


def train(course: str, seed: int, name: str = "", **changes: Any) -> Any:
    options = {"modes": 2, "encoder": "pixels", "steps": STEPS, "seed": seed} | changes
    return ifo.train(clips(course, TRAINING_SEEDS), COURSES[course], WORK / f"{course}{name}-{seed}", **options)


def side_codes(run: Any) -> tuple[int, int]:
    """The code of each side: the left one is that which most of the left-hand training clips were given."""
    left = round(np.mean([run["grouping"]["clips"][f"{seed}.mp4"] for seed in TRAINING_SEEDS if side_of(seed)]))
    return 1 - left, left


def sides_kept(course: str, run: Any, episodes: int) -> dict[str, Any]:
    """The share of episodes in which each code takes its own side, and touches nothing."""
    with closing(gymnasium.make(COURSES[course])) as env:
        right, left = (
            np.mean([side_taken(env, course, ifo.load(run, code), 1000 + seed) == side for seed in range(episodes)])
            for side, code in enumerate(side_codes(run))
        )
    return {"left_or_inside": round(left, 2), "right_or_outside": round(right, 2)}


def measure(course: str, seed: int) -> dict[str, Any]:
    run, row = train(course, seed), {}
    for name, trim in (("unseen_clips", None), ("from_first_second", (0, 1))):
        modes = ifo.classify(run, clips(course, UNSEEN_SEEDS), trim=trim)["clips"]
        row[name] = np.mean([modes[f"{number}.mp4"] == side_codes(run)[side_of(number)] for number in UNSEEN_SEEDS])
    return row | sides_kept(course, run, EPISODES) | {"steps": run["steps"], "seconds": round(run["seconds"])}


if __name__ == "__main__":
    measure_missing(TABLE, sys.argv[1:] or list(COURSES), measure)
