import numpy as np
import pytest
import torch
from conftest import PENDULUM, task_named
from gymnasium.spaces import Box, Discrete
from torch.distributions import kl_divergence
from torch.nn.utils import parameters_to_vector

from ifo.config import Learning
from ifo.learn.advantages import advantages
from ifo.learn.loop import Learner, Temper
from ifo.learn.standing import Standing
from ifo.learn.trpo import conjugate_gradient, fisher_product, trpo_step
from ifo.networks import Actor
from ifo.policy import Context

SPACES = [Box(-2, 4, (2,)), Discrete(3, start=1)]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_conjugate_gradient_equals_a_dense_solve():
    root, target = torch.randn(8, 8, dtype=torch.float64), torch.randn(8, dtype=torch.float64)
    matrix = root @ root.T + torch.eye(8)
    assert torch.allclose(conjugate_gradient(matrix.mv, target, 12), torch.linalg.solve(matrix, target), atol=1e-6)


@pytest.mark.parametrize("space", SPACES)
def test_the_fisher_product_is_the_hessian_of_the_kl(space):
    actor, observations = Actor(4, space, 16, -0.5, Context()), torch.randn(64, 4)
    torch.nn.init.normal_(actor.network.linears[-1].weight)
    parameters = [parameter for parameter in actor.parameters() if parameter.requires_grad]
    with torch.no_grad():
        old = actor(observations)
    slopes = torch.autograd.grad(kl_divergence(old, actor(observations)).mean(), parameters, create_graph=True)
    vector = torch.randn_like(parameters_to_vector(parameters))
    expected = torch.autograd.grad(torch.cat([part.flatten() for part in slopes]) @ vector, parameters)
    assert torch.allclose(
        fisher_product(actor, observations)(vector), torch.cat([part.flatten() for part in expected]), atol=1e-3
    )


@pytest.mark.parametrize("space", SPACES)
def test_a_step_favours_good_actions_within_the_kl_bound(space):
    actor, observations, settings = Actor(4, space, 16, -0.5, Context()), torch.randn(512, 4), Learning()
    with torch.no_grad():
        old = actor(observations)
        choices = old.sample()
    gains = choices.float().reshape(512, -1)[:, 0] * observations[:, 0]
    reported = trpo_step(actor, observations, choices, old.log_prob(choices), gains, settings)
    new = actor(observations)
    assert settings.max_kl / 4 < reported <= settings.max_kl
    assert kl_divergence(old, new).mean().item() == pytest.approx(reported, rel=1e-4)
    assert ((new.log_prob(choices) - old.log_prob(choices)) * gains).mean() > 0


@pytest.mark.parametrize("gain", [0.0, float("nan")])
def test_a_step_that_cannot_improve_is_rolled_back(gain):
    actor, observations = Actor(4, SPACES[0], 16, -0.5, Context()), torch.randn(64, 4)
    before = parameters_to_vector(actor.parameters()).clone()
    assert trpo_step(actor, observations, torch.randn(64, 2), torch.zeros(64), torch.full((64,), gain), Learning()) == 0
    assert torch.equal(parameters_to_vector(actor.parameters()), before)


def test_advantages_bootstrap_at_a_time_limit_and_stop_at_a_reset():
    rewards, values = np.array([[1.0], [2.0], [100.0]]), np.array([[0.5], [0.25], [0.0]])
    next_values, ended = np.array([[0.25], [8.0], [0.0]]), np.array([[False], [True], [False]])
    result = advantages(rewards, values, next_values, ended, discount=0.5, trace=1.0)
    assert result[:, 0] == pytest.approx([1 + 0.5 * 2 + 0.25 * 8 - 0.5, 2 + 0.5 * 8 - 0.25, 100])


def test_updating_the_normaliser_leaves_the_policy_as_it_was():
    actor, observations = Actor(4, SPACES[0], 16, -0.5, Context()), torch.randn(64, 4)
    actor.network.observe(observations)
    before = actor(observations).mean
    actor.network.observe(5 * observations + 3)
    assert actor.network.mean.min() > 0.5
    assert torch.allclose(actor(observations).mean, before, atol=1e-6)


@pytest.mark.parametrize("space", SPACES)
def test_the_saved_policy_acts_like_the_network_and_within_bounds(space):
    actor, observations = Actor(4, space, 16, 1.0, Context()), 3 * torch.randn(64, 4) + 1
    actor.network.observe(observations)
    policy = actor.snapshot()
    assert policy.choose(observations.numpy(), None) == pytest.approx(
        actor(observations).mode.detach().numpy(), abs=1e-5
    )
    assert all(space.contains(policy.predict(row, deterministic=False)[0]) for row in observations.numpy())


def test_training_stops_only_once_it_has_learned_and_stalled():
    standing = Standing()
    for standing.steps, cost, learned, stops in [
        (10, 1.0, 0, False),
        (99, 1.0, 0, False),
        (100, 0.5, 1, False),
        (120, 0.48, 1, False),
        (130, 0.475, 1, False),
        (150, 0.6, 1, True),
    ]:
        standing.record({"cost": cost, "learned": learned})
        assert standing.converged(least_patience=40) == stops
    assert standing.best_steps == 120


def test_a_gait_that_keeps_up_is_polished_for_a_while_and_never_traded_for_a_faller():
    standing = Standing()
    for standing.steps, verdict, stops in [
        (100, {"cost": 0.6, "learned": True, "paced": True}, False),
        (110, {"cost": 0.4, "learned": False, "falls": 0.05}, False),
        (130, {"cost": 2.0, "close": False}, False),
        (140, {"cost": 0.7, "close": True, "learned": True}, True),
    ]:
        standing.record(verdict)
        assert standing.converged(least_patience=60) == stops
    assert standing.best_steps == 100 and standing.wary


@pytest.mark.parametrize(("cost", "stops"), [(0.4, True), (0.5, False)])
def test_a_close_gait_is_polished_for_less_long(cost, stops):
    standing = Standing()
    for standing.steps, share in (100, 1), (120, 0.92):
        standing.record({"cost": share * cost, "close": True, "learned": True, "paced": True})
    assert standing.best_steps == 100 and standing.converged(least_patience=60) == stops


def test_polishing_ends_on_time_though_the_gait_still_gains():
    standing = Standing()
    for standing.steps, cost, stops in (100, 0.7, False), (120, 0.6, False), (130, 0.5, True):
        standing.record({"cost": cost, "close": True, "learned": True, "paced": True})
        assert standing.converged(least_patience=60) == stops
    assert standing.best_steps == 130


def test_one_episode_that_stalls_makes_the_judge_wary():
    standing = Standing(steps=100)
    standing.record({"cost": 0.4, "learned": True, "speed_ratio": 0.9, "stalls": 0.1})
    assert standing.wary


def test_a_temper_lengthens_the_horizon_and_shortens_the_step_from_the_settings():
    learner = Learner(task_named(PENDULUM), Learning(discount=0.9, max_kl=0.04), torch.device("cpu"), Context())
    for _ in range(2):
        learner.adopt(Temper(most_noise=0.2, foresight=2, caution=4))
    assert (learner.tempered.discount, learner.tempered.max_kl) == pytest.approx((0.95, 0.01))
    assert learner.actor.log_std.exp().item() == pytest.approx(0.2)


def test_a_rollout_of_an_earlier_policy_is_reweighted():
    """The best choice is 0.3: above the policy's 0, though below the 0.6 around which these were made."""
    torch.manual_seed(0)
    actor, observations = Actor(1, Box(-9, 9, (1,)), 8, 0.0, Context()), torch.zeros(4096, 1)
    earlier = Actor.distribution(torch.full((4096, 1), 0.6), torch.zeros(1))
    choices = earlier.sample()
    gains = -(choices[:, 0] - 0.3).square()
    trpo_step(actor, observations, choices, earlier.log_prob(choices), gains - gains.mean(), Learning())
    assert actor(observations).mean[0] > 0.02
