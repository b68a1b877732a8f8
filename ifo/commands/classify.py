"""`ifo classify`"""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ifo import methods
from ifo.arrays import Array
from ifo.config import Imitation
from ifo.devices import encoder_device, learner_device, seeded
from ifo.embed.demonstration import Demonstration
from ifo.embed.findings import findings, main_reason
from ifo.embed.ingest import ingest
from ifo.embed.stored import stored_demonstration
from ifo.errors import FootageError, RunError
from ifo.learn.state import restore_state
from ifo.modes import clip_modes, clip_stretches
from ifo.options import Classify
from ifo.results import Result
from ifo.rewards.posterior import Posterior
from ifo.run import DEMONSTRATION, ENCODER, Run
from ifo.sim.pool import Pool
from ifo.sim.rollout import Episodes
from ifo.sim.stored import task_of
from ifo.video.find import find_clips

REHEARSALS = 2  # in each mode


def classify(run: str | PathLike[str], videos: str | PathLike[str], **keywords: Any) -> Result:
    """Each clip's mode, as in modes.json, and under "next_actions" what the policy would do after its last frame."""
    options = Classify(run=Path(run), videos=Path(videos), **keywords)
    stored = Run(options.run)
    settings, checkpoint = stored.settings, stored.checkpoint()
    if not checkpoint or not (stored.path / DEMONSTRATION).exists():
        raise RunError(f"{stored.path} has not learned from videos, so it cannot classify them.")
    clips, task, policy = find_clips(options.videos), task_of(stored, options.env), stored.policy()
    viewing = methods.viewing_for(settings["encoder"], task, Imitation(**settings["imitation"]))
    with seeded(options.seed), Pool(task, viewing, 2 * policy.context.modes * REHEARSALS) as pool:
        encoder = methods.open_encoder(
            settings["encoder"],
            task,
            encoder_device(options.device),
            options.resnet_weights,
            lambda: stored.path / ENCODER,
        )
        shown = stored_demonstration(stored, task, getattr(encoder, "features", None))
        read = ingest(clips, encoder, options.footage)
        pool.begin(Episodes(task.episode_steps), options.seed)
        rehearsals = pool.rehearse(policy, REHEARSALS)
        tracks = [shown.space.embed(rehearsal.views) for rehearsal in rehearsals]
        posterior = Posterior(shown, learner_device("auto")) if policy.context.modes > 1 else None
    if posterior:
        restore_state({"posterior": posterior}, checkpoint[0])
    modes = clip_modes(read, shown, posterior, options.speed)
    if not modes["clips"]:
        reason = main_reason(findings(clips[0].name, read[0].reading, options.speed))
        raise FootageError(f"Cannot see the robot of {task.name} in these clips ({clips[0].name}: {reason}).")

    count, actions = max(1, round(options.seconds / task.step_seconds)), {}
    for name, stretches in clip_stretches(read, shown).items():
        mode = modes["timelines"][name][-1]["mode"] if name in modes["timelines"] else modes["clips"][name]
        candidates = [
            (*_nearest(shown, stretches[-1].rows, track, -(-count // viewing.stride)), rehearsal.actions)
            for track, rehearsal in zip(tracks, rehearsals, strict=True)
            if rehearsal.mode == mode
        ]
        _, view, taken = min(candidates, key=lambda candidate: candidate[0])
        first = min((view + 1) * viewing.stride, len(taken) - 1)
        actions[name] = taken.reshape(len(taken), -1)[first : first + count].tolist()
    return Result(modes, next_actions=actions, step_seconds=task.step_seconds, out=str(stored.path))


def _nearest(shown: Demonstration, clip: Array, track: Array, views_ahead: int) -> tuple[float, int]:
    """The view of the agent's whose last moments are most like the clip's, and how far they are from it."""
    views = np.arange(max(len(track) - views_ahead, 1))
    done = shown.standardised(track[np.maximum(views - shown.lag, 0)], track[views])
    distances = np.linalg.norm(done - shown.standardised(clip[-1 - shown.lag], clip[-1]), axis=1)
    return float(distances.min()), int(distances.argmin())
