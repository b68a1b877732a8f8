"""`ifo train`"""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from ifo import methods
from ifo.config import Imitation, Learning
from ifo.devices import encoder_device, learner_device, seeded
from ifo.embed.demonstration import Demonstration
from ifo.embed.findings import findings, main_reason
from ifo.embed.ingest import Encoder, ReadClip, ingest
from ifo.errors import FootageError
from ifo.evaluation import save_demonstration, stored_demonstration, summarise
from ifo.learn.driver import train_in_rounds
from ifo.learn.loop import Learner
from ifo.options import Train
from ifo.progress import note
from ifo.report.pages import write_run_page
from ifo.report.verdict import verdict
from ifo.report.videos import write_side_by_side
from ifo.results import Result
from ifo.run import SUMMARY, VIDEO, Run
from ifo.sim.pool import Pool
from ifo.sim.task import open_task
from ifo.storage import write_json
from ifo.video.find import find_clips

LEAST_SECONDS = 1.0  # of usable footage


def train(videos: str | PathLike[str], env: str, out: str | PathLike[str] | None = None, **keywords: Any) -> Result:
    """Learn a policy from videos, or resume learning it. Returns the run's summary."""
    options = Train(videos=Path(videos), env=env, **keywords)
    learning, imitation = Learning(), Imitation()
    clips, task = find_clips(options.videos), open_task(options.env)
    run = Run(Path(out or f"runs/{options.videos.resolve().stem}"))
    settings = {
        "env": task.name,
        "method": options.method,
        "encoder": options.encoder,
        "seed": options.seed,
        "footage": asdict(options.footage),
        "clips": {clip.name: clip.digest for clip in clips},
        "learning": asdict(learning),
        "imitation": asdict(imitation),
    }
    run.check_writable(settings)
    if run.is_finished(options.steps):
        note(f"{run.path} is finished. A larger --steps trains it further.")
        return Result(run.summary or {}, out=str(run.path))

    device = learner_device(options.device)
    with (
        seeded(options.seed),
        Pool(task, methods.viewing_for(options.encoder, task, imitation), learning.environments) as pool,
    ):
        encoder = methods.open_encoder(options.encoder, task, encoder_device(options.device), options.resnet_weights)
        read = ingest(clips, encoder, options.footage)
        seen = [findings(item.clip.name, item.reading, options.speed) for item in read]
        shown = _usable_demonstration(encoder, read, seen, pool)
        with seeded(options.seed):
            learner = Learner(task, learning, device)
            recipe = methods.gaifo(pool, encoder, shown, imitation, device)
        with run.writing(settings, learner.actor.snapshot()):
            save_demonstration(run, shown)
            standing = train_in_rounds(run, pool, learner, recipe, options.seed, options.steps)
            summary, episodes = summarise(run, task, standing)
            summary |= {"clips": seen, "verdict": verdict(summary, seen, run.metrics())}
            write_side_by_side(run.path / VIDEO, read, options.footage, task, run.policy())
            write_run_page(run, summary, stored_demonstration(run, task), episodes[0].poses, task.step_seconds)
            write_json(run.path / SUMMARY, summary)
    return Result(summary, out=str(run.path))


def _usable_demonstration(
    encoder: Encoder, read: list[ReadClip], seen: list[dict[str, Any]], pool: Pool
) -> Demonstration:
    """Refuses footage that does not show the robot, and says what is left out of footage that does."""
    shown = encoder.demonstration([item.reading for item in read], pool)
    seconds = sum(map(len, shown.stretches)) * pool.viewing.stride * pool.task.step_seconds
    if seconds < LEAST_SECONDS:
        reasons = "; ".join(f"{clip['name']}: {main_reason(clip)}" for clip in seen[:5])
        raise FootageError(
            f"Cannot see the robot of {pool.task.name} for {LEAST_SECONDS:g} s in these clips ({reasons})."
            " `ifo inspect` shows what was seen."
        )
    for clip in seen:
        if clip["used_seconds"] < 0.8 * clip["seconds"]:
            note(f"{clip['name']}: using {clip['used_seconds']:.1f} of {clip['seconds']:.1f} s ({main_reason(clip)}).")
    for remark in shown.remarks:
        note(remark)
    return shown
