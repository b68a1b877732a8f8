"""ifo against its peers, on the same cores: `python -m pipelines.race [ROBOT[:SEED] ...]`.

Run it on an idle machine. Each race adds a row to docs/race.csv, unless it is there. The clips show the
stored demonstrators, and the target is the return that scores 0.9.
"""

import functools
import shutil
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from sys import argv
from typing import Any

from joblib import cpu_count

import ifo
from ifo.run import Run
from ifo.sim.bullet import bullet
from ifo.sim.episodes import Stage
from ifo.sim.task import open_task
from pipelines.demonstrations import demonstrator_return, floor, stock_clips
from pipelines.peers import run_peer
from pipelines.samples import DEMONSTRATORS, RECIPES
from pipelines.tables import measure_missing
from pipelines.timing import timed_training

TABLE, WORK = Path("docs/race.csv"), Path("runs/race")
PEERS = "trpo", "gail"
SEEDS, EPISODES, LIMIT_EPISODES = 5, 5, 20
PATIENCE = 4  # a peer is stopped at this many times ifo's seconds: it has then lost by more than any target asks


def physics_speed(robot: str) -> float:
    """Steps a second inside `stepSimulation` alone, while the demonstrator moves."""
    spent, step = [], bullet.stepSimulation

    def timed_step(**keywords: Any) -> None:
        started = time.perf_counter()
        step(**keywords)
        spent.append(time.perf_counter() - started)

    bullet.stepSimulation = timed_step
    with closing(Stage(open_task(RECIPES[robot].env))) as stage:
        stage.mean_return(ifo.load(DEMONSTRATORS / robot), LIMIT_EPISODES)
    return len(spent) / sum(spent)


def limit(robot: str) -> float:
    with ProcessPoolExecutor(cpu_count(), get_context("spawn")) as processes:
        return sum(processes.map(physics_speed, [robot] * cpu_count()))


@functools.cache
def fastest_processes(env: str) -> int:
    """Whether sb3 is faster with its environments in its own process, or in others."""
    trials = {count: run_peer("trpo", env=env, seed=0, seconds=1, chunk=6144, processes=count) for count in (1, 2)}
    return max(trials, key=lambda count: trials[count]["steps_per_second"])


@functools.cache
def recipe_speed(env: str, clips: Path) -> float:
    return run_peer("recipe", env=env, seed=0, clips=clips, processes=min(cpu_count(), 2), seconds=1)[
        "steps_per_second"
    ]


def ours(env: str, clips: Path, target: float, seed: int) -> dict[str, Any]:
    run = Run(WORK / f"{env}-{seed}")
    shutil.rmtree(run.path, ignore_errors=True)
    training = timed_training(clips, env, run.path, "--seed", seed)
    figures: dict[str, Any] = {"ifo_seconds": None, "ifo_steps": None}
    with closing(Stage(open_task(env))) as stage:
        for row, policy in run.history():
            if stage.mean_return(policy, EPISODES) >= target:
                saved = (run.path / f"history/{row['steps']}.safetensors").stat().st_mtime
                figures = {"ifo_seconds": round(saved - training.launched), "ifo_steps": row["steps"]}
                break
    return figures | {
        "ifo_stops": round(training.stops),
        "ifo_starts": round(training.starts, 1),
        "ifo_steps_per_second": training.steps_per_second,
    }


def race(robot: str, seed: int) -> dict[str, Any]:
    env, clips = RECIPES[robot].env, stock_clips(robot)
    target = floor(env) + 0.9 * (demonstrator_return(robot) - floor(env))
    limits = [limit(robot)]  # on either side of ifo's run, since a machine's speed drifts
    row = {"target": round(target)} | ours(env, clips, target, seed)
    limits.append(limit(robot))
    processes, seconds = fastest_processes(env), PATIENCE * (row["ifo_seconds"] or row["ifo_stops"])
    run = functools.partial(
        run_peer, env=env, seed=seed, clips=clips, processes=processes, target=target, seconds=seconds
    )
    with ThreadPoolExecutor(max(1, cpu_count() // processes)) as threads:  # at once, if each has the cores it uses
        for peer, result in zip(PEERS, threads.map(run, PEERS), strict=True):
            row[f"{peer}_seconds"] = ">" * (not result["reached"]) + str(round(result["seconds"]))
            row |= {f"{peer}_{key}": round(result[key]) for key in ("steps", "steps_per_second")}
    return row | {
        "peer_processes": processes,
        "recipe_steps_per_second": round(recipe_speed(env, clips)),
        "limit": round(sum(limits) / 2),
        "cores": cpu_count(),
    }


if __name__ == "__main__":
    measure_missing(TABLE, argv[1:] or ["hopper", "ant"], race, SEEDS)
