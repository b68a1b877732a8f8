"""`ifo record`"""

from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

from ifo.errors import IfoError
from ifo.options import Record
from ifo.progress import progress
from ifo.recorded import SUFFIX, save_recorded
from ifo.results import Result
from ifo.run import Run
from ifo.sim.episodes import Stage
from ifo.sim.stored import task_of
from ifo.video.write import write_video


def record(run: str | PathLike[str], out: str | PathLike[str] | None = None, **keywords: Any) -> Result:
    """Film episodes of a run's policy as H.264 clips, named by their seeds."""
    options = Record(run=Path(run), **keywords)
    stored, folder = Run(options.run), Path(out or options.run / "clips")
    task, policy = task_of(stored, options.env), stored.policy().in_mode(options.mode)
    paths = {seed: folder / f"episode_{seed}.mp4" for seed in range(options.seed, options.seed + options.clips)}
    if taken := [own for path in paths.values() for own in (path, path.with_suffix(SUFFIX)) if own.exists()]:
        raise IfoError(f"{taken[0]} exists. Choose another --out or --seed.")
    folder.mkdir(parents=True, exist_ok=True)
    returns = []
    with closing(Stage(task, filmed=True)) as stage, progress("Filming", len(paths), "clips") as bar:
        for seed, path in paths.items():
            write_video(path, stage.film(policy, seed, options.seconds, options.fps), options.fps)
            episode = stage.episode(policy, seed)
            returns.append(episode.total_reward)
            if options.states:
                filmed = max(1, round(options.seconds / task.step_seconds))
                save_recorded(path, episode.observations[:filmed], episode.actions[:filmed])
            bar.update()
    return Result(out=str(folder), clips=[path.name for path in paths.values()], returns=returns)
