"""Behavioural cloning: from true actions, and from guessed ones as in BCO (Torabi, Warnell and Stone 2018)."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ifo.adam import Adam
from ifo.arrays import Array
from ifo.learn.inverse import InverseDynamics
from ifo.learn.loop import Learner, embedded_rollout
from ifo.networks import Actor
from ifo.sim.pool import Pool

RATE, BATCH = 3e-3, 256
BC_UPDATES = 3000
BCO_UPDATES = 40  # of the model, and of the clone, for each rollout
MODEL_NOISE = 0.02  # more makes it guess timid actions
CLONE_NOISE = 0.4  # without any, the clone's experience would show nothing of what other actions do


def clone(actor: Actor, labels: Callable[[], tuple[Tensor, Tensor]], updates: int) -> float:
    """Fit the actor to batches of (inputs, efforts). Returns the last error."""
    optimiser = Adam(actor.network.parameters(), RATE)
    for update in range(updates):
        error = actor.cloning_error(*labels())
        optimiser.descend(error, 1 - update / updates)
    return error.item()


def learn_by_bc(learner: Learner, observations: Array, actions: Array) -> Iterator[dict[str, float]]:
    actor = learner.actor
    inputs, efforts = (
        torch.as_tensor(array, dtype=torch.float32, device=learner.device)
        for array in (observations, actor.efforts(actor.choices_for(actions)))
    )
    actor.network.observe(inputs)

    def labels() -> tuple[Tensor, Tensor]:
        rows = torch.randint(len(inputs), (BATCH,))
        return inputs[rows], efforts[rows]

    yield {"rollout_steps": 0, "cloning_error": clone(actor, labels, BC_UPDATES)}


def learn_by_bco(
    pool: Pool, learner: Learner, model: InverseDynamics, alpha: float, iterations: int
) -> Iterator[dict[str, float]]:
    """One round. The first is the exploration before the demonstration, and each refit follows α times as much.

    With α = 0 the clone never acts, and every round explores at random.
    """
    actor = learner.actor
    exploring = alpha == 0 or not actor.network.count
    between_fits = iterations if exploring else max(1, round(alpha * iterations))
    model.examples.clear()
    for first in range(0, iterations, between_fits):
        started, policy = time.perf_counter(), actor.snapshot()
        if exploring:
            policy = replace(policy, weights=(*policy.weights[:-1], 0 * policy.weights[-1]))
            policy = replace(policy, biases=(*policy.biases[:-1], 0 * policy.biases[-1]))
        policy = replace(policy, log_std=np.full_like(policy.log_std, 0 if exploring else np.log(CLONE_NOISE)))
        steps = terminations = 0
        count = min(between_fits, iterations - first)
        for _ in range(count):
            pool.start_rollout(policy, learner.settings.rollout_steps)
            rollout = embedded_rollout(pool, model.shown.space.embed)
            model.remember(rollout)
            actor.network.observe(learner.flat(rollout.observations))
            steps, terminations = steps + rollout.ended.size, terminations + int(rollout.terminated.sum())
        collected = time.perf_counter()
        yield {
            "rollout_steps": steps,
            "terminations": terminations,
            "inverse_error": model.fit(BCO_UPDATES * count, MODEL_NOISE),
            "cloning_error": clone(actor, lambda: model.labels(BATCH), BCO_UPDATES * count),
            "waiting_seconds": collected - started,
            "learning_seconds": time.perf_counter() - collected,
        }
