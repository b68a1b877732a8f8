"""For a gait that is beyond the robot: find a gentler stride in a fading harness, then shape it by GAIfO.

Without the harness, the agent finds a shuffle or a dive before it finds a step (Yu, Turk and Liu 2018).
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ifo.embed.pose.easing import eased, gentle_speed
from ifo.learn.driver import Recipe
from ifo.learn.ingredients import Ingredients
from ifo.learn.judge import Judge
from ifo.learn.loop import Temper
from ifo.rewards.travel import Swings, Travelling
from ifo.sim.harness import Harness, takes_a_harness
from ifo.sim.rollout import Episodes
from ifo.sim.skeleton import PITCH

HARNESS_SHARE, BUDGET_SHARE = 0.5, 2  # of the usual budget: the steps in the harness, and in all
FORESIGHT = 1.9
# The floor under the exploration noise, by the steps so far over those in the harness. With less at first, the agent
# settles on its first timid steps. With more at last, it keeps its steps short enough to survive the noise.
NOISE_PROGRESS, LEAST_NOISES = (0.9, 1.45, 3.1, 4), (0.32, 0.22, 0.22, 0.1)
BOLD_PROGRESS = 2.7  # after which the KL bound shrinks


def with_second_try(given: Ingredients, first: Recipe, shown_speed: float) -> Recipe:
    """It has one if the robot is planar."""
    body, share = given.pool.task.body, given.imitation.first_try
    if share and body and takes_a_harness(body):
        second_try = partial(_eased_recipe, given, shown_speed)
        return replace(first, second_try=second_try, first_try_steps=round(share * first.most_steps))
    return first


def _eased_recipe(given: Ingredients, shown_speed: float) -> Recipe:
    task, skeleton = given.pool.task, given.pool.task.robot()[1]
    speed = gentle_speed(skeleton, shown_speed)
    shown = eased(given.shown, skeleton, speed / shown_speed)
    given = replace(given, shown=shown, own_judge=Judge(given.pool, shown, eased=True))
    tilts = np.percentile(np.concatenate(shown.tracks)[:, PITCH], [5, 95])
    discriminator, harnessed_steps = given.of_pairs(shown), round(HARNESS_SHARE * given.most_steps)
    reward = Travelling(discriminator, Swings(shown, skeleton), speed * task.step_seconds, tilts, harnessed_steps)
    recipe = given.rewarded(given.learner(), reward, {"outline": discriminator}, guided=False)

    def episodes(done: int) -> Episodes:
        return replace(recipe.episodes(done), starts=(), harness=Harness(speed).faded(done / harnessed_steps))

    def temper(steps: int, slips: int) -> Temper:
        progress = steps / harnessed_steps
        least_noise = float(np.interp(progress, NOISE_PROGRESS, LEAST_NOISES))
        return Temper(least_noise, foresight=FORESIGHT, caution=max(1, progress / BOLD_PROGRESS))

    return replace(recipe, episodes=episodes, temper=temper, most_steps=round(BUDGET_SHARE * given.most_steps))
