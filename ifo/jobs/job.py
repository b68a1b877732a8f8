"""One job: train, and afterwards measure the stored policies by the environment's reward."""

import json
import os
import sys
import threading
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

import ifo
from ifo.run import Run
from ifo.sim.episodes import Stage
from ifo.sim.task import open_task
from ifo.storage import write_json

MEASURED = "measured.json"
CONTROL = "control"
EPISODES, CURVE_POINTS, CURVE_EPISODES = 10, 8, 2


def work(videos: str, out: str, method: str, env: str, **keywords: Any) -> None:
    if method == CONTROL:
        summary = ifo.expert(env, out, reward="constant", **{key: keywords[key] for key in ("steps", "seed", "device")})
    else:
        summary = ifo.train(videos, env, out, method=method, **keywords)
    run = Run(Path(out))
    history = run.history()
    with closing(Stage(open_task(env))) as stage:
        chosen = [
            history[index] for index in np.unique(np.linspace(0, len(history) - 1, CURVE_POINTS).round().astype(int))
        ]
        curve = [
            {"steps": row["steps"], "seconds": row["seconds"], "return": stage.mean_return(policy, CURVE_EPISODES)}
            for row, policy in chosen
        ]
        figures = {
            "steps": summary["steps"],
            "seconds": summary["seconds"],
            "return": stage.mean_return(run.policy(), EPISODES),
        }
    write_json(run.path / MEASURED, figures | {"budget": keywords["steps"], "curve": curve})


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        work(**json.loads(sys.argv[1]))
    except (ifo.IfoError, OSError) as error:
        sys.exit(" ".join(str(error).split()))
