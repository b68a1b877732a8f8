"""What a run's posterior says: which mode each clip shows and when, and whether each code acts as its mode."""

from itertools import groupby
from typing import Any

import numpy as np

from ifo.embed.demonstration import Demonstration, Stretch
from ifo.embed.grouping import timeline
from ifo.embed.ingest import ReadClip
from ifo.policy import Policy
from ifo.rewards.posterior import Posterior, log_probabilities
from ifo.sim.pool import Pool

SWITCH_SECONDS = 0.5  # of the strongest evidence, which a change of mode costs
RECOGNISED = 0.5  # the least share of a code's motion that must look like its own mode


def clip_stretches(read: list[ReadClip], shown: Demonstration) -> dict[str, list[Stretch]]:
    """All that can be read of each clip, in order of time, and in the terms of a run's demonstration."""
    stretches = shown.space.stretches([item.reading for item in read], shown.view_seconds, like=shown.stretches)
    ordered = sorted(shown.keeping(stretches).stretches, key=lambda stretch: (stretch.clip, stretch.start))
    return {read[clip].clip.name: list(own) for clip, own in groupby(ordered, key=lambda stretch: stretch.clip)}


def clip_modes(read: list[ReadClip], shown: Demonstration, posterior: Posterior | None, speed: float) -> dict[str, Any]:
    """The content of modes.json. Times are in each clip's own seconds; `speed` is the `--speed`."""
    found = {name: _one_clip(own, shown, posterior, speed) for name, own in clip_stretches(read, shown).items()}
    return {
        "count": len(shown.by_mode),
        "clips": {name: clip["mode"] for name, clip in found.items()},
        "confidence": {name: clip["confidence"] for name, clip in found.items()},
        "timelines": {name: clip["timeline"] for name, clip in found.items() if len(clip["timeline"]) > 1},
        "unread": [item.clip.name for item in read if item.clip.name not in found],
    }


def _one_clip(
    stretches: list[Stretch], shown: Demonstration, posterior: Posterior | None, speed: float
) -> dict[str, Any]:
    before, after = shown.pairs([stretch.rows for stretch in stretches])
    probabilities = posterior.probabilities(before, after) if posterior else np.ones((len(before), 1))
    moments = np.concatenate(
        [own.start + shown.view_seconds * np.arange(len(own.rows) - shown.lag) for own in stretches]
    )
    evidence = log_probabilities(probabilities)
    path = timeline(evidence, -log_probabilities(np.zeros(())).item() * SWITCH_SECONDS / shown.view_seconds)
    firsts = np.flatnonzero(np.diff(path, prepend=-1))
    edges = [*moments[firsts], moments[-1] + shown.lag * shown.view_seconds]
    mode = int(np.bincount(path).argmax())
    return {
        "mode": mode,
        "confidence": round(float(probabilities[np.arange(len(path)), path].mean()), 3),
        "timeline": [
            {"start": round(start / speed, 2), "end": round(end / speed, 2), "mode": int(path[first])}
            for first, start, end in zip(firsts, edges, edges[1:], strict=False)
        ],
    }


def code_problems(pool: Pool, policy: Policy, posterior: Posterior, modes: dict[str, Any]) -> list[str]:
    """A sentence for each code that has collapsed into another, or that no clip uses."""
    shown, problems = posterior.demonstration, []
    rehearsals = pool.rehearse(policy, 2)
    used = {*modes["clips"].values(), *(span["mode"] for spans in modes["timelines"].values() for span in spans)}
    for mode in range(modes["count"]):
        tracks = [shown.space.embed(rehearsal.views) for rehearsal in rehearsals if rehearsal.mode == mode]
        votes = posterior.probabilities(*shown.pairs(tracks)).argmax(1)
        shares = np.bincount(votes, minlength=modes["count"]) / max(len(votes), 1)
        if len(votes) and shares[mode] < RECOGNISED:
            other = int(np.where(np.arange(len(shares)) == mode, -1, shares).argmax())
            problems.append(f"Code {mode} has collapsed: {shares[other]:.0%} of its motion looks like mode {other}.")
        if mode not in used:
            problems.append(f"Code {mode} is unused: no clip is recognised as its mode.")
    return problems
