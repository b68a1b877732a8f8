"""Train in rounds: learn, judge the policy, keep the best, checkpoint, and decide whether to go on.

A round starts from its own seed and fresh episodes, so a resumed run takes the same steps as an unbroken one.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import nn

from ifo.errors import IfoError
from ifo.learn.loop import Learner, Temper
from ifo.learn.standing import Standing
from ifo.learn.state import restore_state, state_arrays
from ifo.policy import Policy
from ifo.progress import note, progress
from ifo.run import CHECKPOINT, SUMMARY, Run
from ifo.sim.pool import Pool
from ifo.sim.rollout import Episodes
from ifo.storage import write_arrays


@dataclass(frozen=True, eq=False)
class Recipe:
    """A method, as the parts that the one loop needs."""

    learner: Learner
    learn: Callable[[int], Iterator[dict[str, float]]]  # runs so many iterations, yielding numbers after each update
    parts: dict[str, nn.Module]  # what a checkpoint holds besides the learner
    episodes: Callable[[int], Episodes]  # after so many steps of this recipe
    # Numbers for a policy, given the cost to beat and whether policies have been falling:
    # its "cost", and "learned" if training may stop with it.
    judge: Callable[[Policy, float, bool], dict[str, float]]
    most_steps: int
    least_patience: int  # steps without a meaningful gain before training stops by itself
    round_iterations: int
    one_round: bool = False  # for a method that takes no steps
    temper: Callable[[int, int], Temper] = lambda steps, slips: Temper()  # after so many of this recipe's
    # What takes over, with fresh networks, if no policy has travelled within `first_try_steps`.
    second_try: Callable[[], Recipe] | None = None
    first_try_steps: int = 0

    @property
    def networks(self) -> dict[str, nn.Module]:
        return {"learner": self.learner, **self.parts}


def train_in_rounds(run: Run, pool: Pool, recipe: Recipe, seed: int, budget: int | None) -> Standing:
    """Continues from the run's checkpoint, if it has one. Without a `budget`, stops on convergence."""
    checkpoint = run.checkpoint()
    standing = Standing(**checkpoint[1]) if checkpoint else Standing()
    if standing.restart_steps and recipe.second_try:
        recipe = recipe.second_try()
    if checkpoint:
        restore_state(recipe.networks, checkpoint[0])
    if np.isnan(standing.best_cost):
        standing.reassess(recipe.judge(run.policy(), -np.inf, False))
    run.forget_after(standing.steps if checkpoint else -1)
    (run.path / SUMMARY).unlink(missing_ok=True)
    if recipe.one_round and checkpoint:
        return standing
    limit = budget or standing.restart_steps + recipe.most_steps

    with progress(
        "Training" if budget else "Training (stops when converged)",
        limit,
        "steps",
        initial=standing.steps,
        unit_scale=True,
    ) as bar:
        while standing.steps < limit and (budget or not standing.converged(recipe.least_patience)):
            round_seed = int(np.random.SeedSequence([seed, standing.steps]).generate_state(1)[0])
            torch.manual_seed(round_seed)
            if recipe.second_try and not standing.travelled and standing.steps >= recipe.first_try_steps:
                note("The robot cannot travel as the clips do. Starting again at a gentler pace, in a fading harness.")
                recipe, standing.restart_steps = recipe.second_try(), standing.steps
                standing.reassess(recipe.judge(run.policy(), -np.inf, False))
                limit = bar.total = budget or standing.steps + recipe.most_steps
            learner, own_steps = recipe.learner, standing.steps - standing.restart_steps
            learner.adopt(recipe.temper(own_steps, standing.slips))
            pool.begin(recipe.episodes(own_steps), round_seed)
            iterations = min(recipe.round_iterations, -((standing.steps - limit) // learner.settings.rollout_steps))
            rows, snapshots, clock_zero = [], [], time.perf_counter() - standing.seconds
            for numbers in recipe.learn(iterations):
                standing.steps += int(numbers.pop("rollout_steps"))
                rows.append({"steps": standing.steps, "seconds": time.perf_counter() - clock_zero} | numbers)
                snapshots.append(learner.actor.snapshot())
                bar.update(min(standing.steps, limit) - bar.n)
            state = state_arrays(recipe.networks)
            if not all(np.isfinite(array).all() for array in state.values()):
                raise IfoError("Training stopped: a network's weights are no longer finite. The last round is kept.")
            policy = Policy.mean(snapshots)
            verdict = recipe.judge(policy, standing.cost_to_beat, standing.wary)
            rows[-1] |= verdict
            if standing.record(rows[-1]):
                run.save_policy(policy)
            standing.seconds = rows[-1]["seconds"] = time.perf_counter() - clock_zero
            run.log(rows, policy)
            write_arrays(run.path / CHECKPOINT, state, asdict(standing))
            bar.set_postfix(cost=f"{verdict['cost']:.2f}", best=f"{standing.best_cost:.2f}", refresh=False)
            if recipe.one_round:
                break
    return standing
