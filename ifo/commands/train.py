"""`ifo train`"""

import pkgutil
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from ifo import methods
from ifo.arrays import Array
from ifo.config import Imitation, Learning, Variant
from ifo.devices import encoder_device, learner_device, seeded
from ifo.embed.findings import read_demonstration
from ifo.embed.grouping import group
from ifo.embed.stored import save_demonstration
from ifo.embed.tcn import TcnFeatures, tcn_weights
from ifo.errors import IfoError
from ifo.evaluation import summarise
from ifo.learn.driver import train_in_rounds
from ifo.learn.ingredients import Ingredients
from ifo.modes import clip_modes, code_problems
from ifo.options import Train
from ifo.progress import note
from ifo.recorded import read_recorded
from ifo.report.pages import write_run_page
from ifo.report.verdict import verdict
from ifo.report.videos import FPS, SIDE_BY_SIDE_SECONDS, video_names, write_side_by_side
from ifo.results import Result
from ifo.rewards.posterior import Posterior
from ifo.run import ENCODER, MODES, SUMMARY, Run
from ifo.sim.pool import Pool
from ifo.sim.task import Task, import_from_here, open_task
from ifo.storage import write_bytes, write_json
from ifo.video.find import Clip, find_clips


def train(videos: str | PathLike[str], env: str, out: str | PathLike[str] | None = None, **keywords: Any) -> Result:
    """Learn a policy from videos, or resume learning it. Returns the run's summary."""
    options = Train(videos=Path(videos), env=env, **keywords)
    clips, task = find_clips(options.videos), open_task(options.env)
    run = Run(Path(out or f"runs/{options.videos.resolve().stem}"))
    settings = _settings(options, clips, task, run)
    run.check_writable(settings)
    if run.is_finished(options.steps):
        note(f"{run.path} is finished. A larger --steps trains it further.")
        return Result(run.summary or {}, out=str(run.path))

    method, state_reward = settings["method"], _state_reward(options)
    learning, imitation = Learning(**settings["learning"]), Imitation(**settings["imitation"])
    variant = Variant(**settings["variant"])
    recorded = read_recorded([clip.path for clip in clips], task, method) if method in methods.PRIVILEGED else None
    viewing, device = methods.viewing_for(settings["encoder"], task, imitation), encoder_device(options.device)
    with seeded(options.seed), Pool(task, viewing, learning.environments) as pool:
        contrast = partial(tcn_weights, clips, options.footage, options.synchronised, options.seed, device)
        weights = (lambda: run.path / ENCODER) if (run.path / ENCODER).exists() else contrast
        encoder = methods.open_encoder(settings["encoder"], task, device, options.resnet_weights, weights)
        read, seen, shown = read_demonstration(clips, encoder, options.footage, pool)
        shown = group(shown, settings["modes"]) if "modes" in settings else shown
        for remark in shown.remarks:
            note(remark)
        with seeded(options.seed):
            parts = pool, encoder, shown, learning, imitation, variant, learner_device(options.device)
            recipe = methods.RECIPES[method](Ingredients(*parts, state_reward, recorded))
        with run.writing(settings, recipe.learner.actor.snapshot()):
            save_demonstration(run, shown)
            if isinstance(features := getattr(encoder, "features", None), TcnFeatures):
                write_bytes(run.path / ENCODER, features.fingerprint)
            posterior = next((part for part in recipe.parts.values() if isinstance(part, Posterior)), None)
            if "modes" in settings:
                write_json(run.path / MODES, clip_modes(read, shown, posterior, options.speed))
                note(f"Modes in the clips: {len(shown.by_mode)}. {run.path / MODES} has each clip's.")

            standing = train_in_rounds(run, pool, recipe, options.seed, options.steps)

            of_modes: dict[str, Any] = {}
            if "modes" in settings:
                grouping = clip_modes(read, shown, posterior, options.speed)
                problems = code_problems(pool, run.policy(), posterior, grouping) if posterior else []
                of_modes = {"grouping": grouping, "problems": problems}
                write_json(run.path / MODES, grouping)
            films = pool.film(run.policy(), SIDE_BY_SIDE_SECONDS, FPS)
            summary, episodes = summarise(run, task, standing)
            summary |= {"learned": standing.learned and not standing.eased, "eased": standing.eased}
            summary |= {"clips": seen, "privileged": recorded is not None, **of_modes}
            summary["verdict"] = verdict(summary, seen, run.metrics())
            write_run_page(run, summary, shown, [own[0].poses for own in episodes], video_names(len(episodes)))
            write_side_by_side(run, read, shown, options.footage, task, films())
            write_json(run.path / SUMMARY, summary)
    return Result(summary, out=str(run.path))


def _settings(options: Train, clips: list[Clip], task: Task, run: Run) -> dict[str, Any]:
    """What run.json holds. A run goes on with the tuning that it began with, whatever today's is."""
    method, encoder, modes = methods.choose(options.method, options.encoder, options.modes, bool(options.state_reward))
    learning, imitation = methods.tuning_for(method, task)
    tuned = {"learning": asdict(learning), "imitation": asdict(imitation)}
    stored = run.settings if run.exists else {}
    replay = stored["variant"]["replay"] if "variant" in stored else methods.usual_replay(method, encoder)
    return {
        "env": task.name,
        "method": method,
        "encoder": encoder,
        **({"modes": modes} if modes else {}),
        **({"state_reward": _name_of(options.state_reward)} if options.state_reward else {}),
        "seed": options.seed,
        "footage": asdict(options.footage),
        "variant": asdict(options.variant) | ({"replay": replay} if options.replay is None else {}),
        "clips": {clip.name: clip.digest for clip in clips},
        **{name: stored[name] if "imitation" in stored else today for name, today in tuned.items()},
    }


def _name_of(function: object) -> str:
    return function if isinstance(function, str) else getattr(function, "__qualname__", type(function).__qualname__)


def _state_reward(options: Train) -> Callable[[Array], Array] | None:
    if not isinstance(options.state_reward, str):
        return options.state_reward
    import_from_here()
    try:
        function = pkgutil.resolve_name(options.state_reward)
    except (ValueError, ImportError, AttributeError) as error:
        raise IfoError(f"Cannot find --state-reward {options.state_reward}: {error}") from error
    if not callable(function):
        raise IfoError(f"--state-reward takes module:function, and {options.state_reward} is not a function.")
    return function
