"""`ifo compare`"""

from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from ifo import methods
from ifo.config import Learning, tuning
from ifo.devices import encoder_device, seeded
from ifo.embed.demonstration import Demonstration
from ifo.embed.findings import read_demonstration
from ifo.embed.ingest import ReadClip
from ifo.embed.likeness import likeness
from ifo.embed.tcn import tcn_weights
from ifo.errors import IfoError, RunError
from ifo.folders import check_folder, locked
from ifo.jobs.cluster import run_on_ray
from ifo.jobs.job import CONTROL, MEASURED
from ifo.jobs.local import Job, run_locally
from ifo.options import Compare
from ifo.progress import note, progress
from ifo.recorded import SUFFIX
from ifo.report.comparison import PAGE, VIDEO, write_comparison
from ifo.report.videos import FPS, SIDE_BY_SIDE_SECONDS, shown_pictures, write_panels
from ifo.results import Result
from ifo.run import Run
from ifo.sim.episodes import Stage
from ifo.sim.pool import Pool
from ifo.sim.rollout import Episodes
from ifo.sim.task import Task, open_task
from ifo.storage import read_json, write_json
from ifo.video.find import Clip, find_clips

SETTINGS = "compare.json"
REHEARSALS = 4
LIKENESS = "distance", "pose_degrees", "rhythm_degrees", "speed_gap"


def compare(videos: str | PathLike[str], env: str, out: str | PathLike[str] | None = None, **keywords: Any) -> Result:
    """Train methods × seeds on equal budgets, or resume that. Returns a row for each run, and each method's summary."""
    options = Compare(videos=Path(videos), env=env, **keywords)
    whole = Learning.rollout_steps  # every method stops after a whole rollout, and this is the longest
    options = replace(options, steps=-(-options.steps // whole) * whole)
    clips, task = find_clips(options.videos), open_task(options.env)
    folder, names = (
        Path(out or f"runs/{options.videos.resolve().stem}-compare"),
        [*dict.fromkeys(options.methods), CONTROL],
    )
    encoder_name = options.encoder or "pose"
    stored = read_json(folder / SETTINGS) if (folder / SETTINGS).exists() else None
    if stored and options.replay is None:  # further seeds train as the first did
        options = replace(options, replay=stored["variant"]["replay"])
    settings = {
        "env": task.name,
        "encoder": encoder_name,
        "footage": asdict(options.footage),
        "variant": asdict(options.variant),
        "clips": {clip.name: clip.digest for clip in clips},
    }
    check_folder(folder, "comparison", stored, settings)
    jobs = [_job(options, task, folder, name, seed) for seed in range(options.seeds) for name in names]
    for job in jobs:
        if (_measured(job) or {"budget": 0})["budget"] > options.steps:
            raise RunError(
                f"{job['out']} had a budget above --steps {options.steps}. Raise it, or choose another --out."
            )

    viewing, device = (
        methods.viewing_for(encoder_name, task, tuning(task.step_seconds)[1]),
        encoder_device(options.device),
    )
    # One yardstick measures every method, whatever each of them sees.
    with seeded(0), Pool(task, viewing, REHEARSALS) as pool:
        weights = partial(tcn_weights, clips, options.footage, options.synchronised, 0, device)
        encoder = methods.open_encoder(encoder_name, task, device, options.resnet_weights, weights)
        read, _, shown = read_demonstration(clips, encoder, options.footage, pool)
        with locked(folder):
            write_json(folder / SETTINGS, settings)
            failures = _run(
                [job for job in jobs if (_measured(job) or {}).get("budget") != options.steps], options, clips
            )
            rows = [_row(job, failures.get(job["out"]), pool, shown) for job in jobs]
            if len(failures) == len(jobs):
                raise IfoError(f"Every run failed. The first: {rows[0]['error']}")
            _film(folder, rows, read, shown, options, task)
            title = f"{task.spec.id}, from {options.videos.resolve().name}"
            summaries, table = write_comparison(folder, title, options.steps, rows)
    runs = [{key: value for key, value in row.items() if key != "curve"} for row in rows]
    return Result(out=str(folder), runs=runs, methods=summaries, table=table, page=str(folder / PAGE))


def _job(options: Compare, task: Task, folder: Path, method: str, seed: int) -> Job:
    return {
        "videos": str(options.videos.resolve()),
        "out": str(folder.resolve() / f"{method}-{seed}"),
        "method": method,
        "env": task.name,
        "seed": seed,
        "encoder": None if method == "tcn" else options.encoder,
        **{name: getattr(options, name) for name in ("steps", "device", "resnet_weights")},
        **asdict(options.footage),
        **asdict(options.variant),
    }


def _measured(job: Job) -> dict[str, Any] | None:
    path = Path(job["out"], MEASURED)
    return read_json(path) if path.exists() else None


def _run(jobs: list[Job], options: Compare, clips: list[Clip]) -> dict[str, str]:
    """Returns why each failed run failed, by its folder."""
    ended = run_locally(jobs)
    if options.ray_address and jobs:
        inputs = {clip.name: clip.path for clip in clips}
        beside = {Path(clip.name).with_suffix(SUFFIX).as_posix(): clip.path.with_suffix(SUFFIX) for clip in clips}
        ended = run_on_ray(
            jobs, inputs | {name: path for name, path in beside.items() if path.is_file()}, options.ray_address
        )
    failures = {}
    with closing(ended), progress("Comparing", len(jobs), "runs") as bar:  # type: ignore[type-var]
        for job, failure in ended:
            if failure:
                failures[job["out"]] = failure
                note(f"{job['method']}, seed {job['seed']}, failed: {failure}")
            bar.update()
    return failures


def _row(job: Job, failure: str | None, pool: Pool, shown: Demonstration) -> dict[str, Any]:
    figures = {} if failure else _measured(job) or {}
    if figures and "distance" not in figures:
        pool.begin(Episodes(pool.task.episode_steps), seed=0)
        rehearsals = [own for own in pool.rehearse(Run(Path(job["out"])).policy(), REHEARSALS) if own.mode == 0]
        figures |= asdict(likeness(shown, [shown.space.embed(own.views) for own in rehearsals]))
        write_json(Path(job["out"], MEASURED), figures)
    return {
        "method": job["method"],
        "seed": job["seed"],
        **{name: figures.get(name) for name in ("steps", "seconds", "return", *LIKENESS, "curve")},
        "privileged": job["method"] in methods.PRIVILEGED,
        "run": Path(job["out"]).name,
        "error": failure,
    }


def _film(
    folder: Path, rows: list[dict[str, Any]], read: list[ReadClip], shown: Demonstration, options: Compare, task: Task
) -> None:
    """Each method's lowest seed that did not fail: never its best."""
    runs = {row["method"]: row["run"] for row in reversed(rows) if not row["error"]}
    longest = max(shown.stretches, key=lambda stretch: len(stretch.rows))
    with closing(Stage(task, filmed=True)) as stage:
        agents = [
            (run, stage.film(Run(folder / run).policy(), 0, SIDE_BY_SIDE_SECONDS, FPS))
            for run in reversed(runs.values())
        ]
        write_panels(folder / VIDEO, [("demonstration", shown_pictures(read, longest, options.footage, task)), *agents])
