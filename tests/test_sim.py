import gc
import json
from dataclasses import replace

import gymnasium
import numpy as np
import pybullet_data
import pytest
import torch
from conftest import HOPPER, ROOT, run_ifo, task_named
from gymnasium.utils.env_checker import check_env

import ifo
from ifo.embed.pose.studio import random_poses
from ifo.errors import IfoError
from ifo.networks import Actor
from ifo.policy import Context
from ifo.sim.batch import Batch
from ifo.sim.body import joint_infos
from ifo.sim.bullet import bullet
from ifo.sim.camera import Camera
from ifo.sim.model_env import ModelEnv
from ifo.sim.pool import VIEWS_BETWEEN_CHECKS, Pool
from ifo.sim.rollout import Collector, Episodes
from ifo.sim.skeleton import PITCH, Z
from ifo.sim.symmetry import symmetries
from ifo.sim.task import make_env, open_task
from ifo.sim.viewing import Viewing
from ifo.sim.walkers import STOCK_WALKERS, WalkerBatch
from pipelines.samples import DEMONSTRATORS, RECIPES

WALKERS = [f"{name}BulletEnv-v0" for name in ("Hopper", "Walker2D", "HalfCheetah", "Ant")]
SCAMPER = str(ROOT / "docs/examples/scamper.urdf")


def untrained(task):
    torch.manual_seed(0)
    return Actor(task.observation_size, task.action_space, 16, 0.0, Context()).snapshot()


def test_a_forgotten_environment_does_not_hide_a_new_ones_client(monkeypatch):
    spec, make = task_named(WALKERS[0]).spec, gymnasium.make
    forgotten = [make_env(spec)[0]]

    def make_amid_a_collection(*arguments, **options):
        if gc.isenabled():
            forgotten.clear()
            gc.collect()
        return make(*arguments, **options)

    monkeypatch.setattr(gymnasium, "make", make_amid_a_collection)
    env, client = make_env(spec)
    assert client == env.unwrapped.physicsClientId and gc.isenabled()


@pytest.mark.parametrize("env", WALKERS)
def test_the_fast_path_matches_the_stock_environment(env):
    """Rounding errors grow, so the two part after a second or so. By then the robot has landed and stumbled."""
    task, random = task_named(env), np.random.default_rng(0)
    stock, fast = Batch(task, 2, 3, "rgb_array"), WalkerBatch(task, 2, 3, "rgb_array")
    for _ in range(2):
        for index in range(2):
            assert fast.reset(index) == pytest.approx(stock.reset(index), abs=1e-4)
        for actions in random.uniform(-1, 1, (25, 2, *task.action_space.shape)).astype("f"):
            (observed, terminated, _), (fast_observed, fast_terminated, _) = stock.step(actions), fast.step(actions)
            assert fast_observed == pytest.approx(observed, abs=1e-3)
            assert (fast_terminated == terminated).all()
            assert fast.true_rewards() == pytest.approx(stock.true_rewards(), abs=1e-3)
        assert np.abs(fast.picture(1).astype(int) - stock.picture(1)).mean() < 1
    fast.close()


@pytest.mark.parametrize("env", WALKERS[:2])
def test_links_that_ignore_the_floor_cannot_reach_it_before_an_episode_ends(env):
    task = task_named(env)
    batch = Batch(task, 1, 0)
    (client,) = batch.clients
    hanging = task.skeleton.rest.copy()  # straight down, which is as low as they reach
    hanging[Z] = 0.78
    assert batch.envs[0].unwrapped.robot.alive_bonus(hanging[Z], 0) < 0
    batch.body.place(client, hanging)
    links = {info[12].decode(): info[0] for info in joint_infos(batch.body.id, client)}
    for name in STOCK_WALKERS[task.spec.entry_point]:
        assert bullet.getAABB(batch.body.id, links[name], client)[0][Z] > 0.02
    batch.close()


@pytest.mark.parametrize("env", WALKERS[:2])
def test_only_the_other_links_meet_the_floor(env):
    task = task_named(env)
    batch = WalkerBatch(task, 1, 0)
    lying = task.skeleton.rest.copy()
    lying[[Z, PITCH]] = 0.02, np.pi / 2
    batch.body.place(*batch.clients, lying)
    bullet.performCollisionDetection(*batch.clients)
    met = {
        batch.twin.names[contact[3]] for contact in bullet.getContactPoints(batch.body.id, -1, -2, -2, *batch.clients)
    }
    assert {"leg", "foot"} <= met and met.isdisjoint(STOCK_WALKERS[task.spec.entry_point])
    batch.close()


@pytest.mark.parametrize("robot", ["hopper", "walker2d", "half_cheetah", "ant"])
def test_a_gait_earns_as_much_on_the_fast_path(robot):
    policy, returns = ifo.load(DEMONSTRATORS / robot), []
    for kind in Batch, WalkerBatch:
        batch, total = kind(task_named(RECIPES[robot].env), 3, seed=0), 0
        observations = np.array([batch.reset(index) for index in range(3)])
        for _ in range(500):
            observations, terminated, _ = batch.step(policy.predict(observations)[0])
            total += (batch.true_rewards() * ~terminated).mean()
        returns.append(total)
        batch.close()
    assert returns[1] == pytest.approx(returns[0], rel=0.02)


@pytest.mark.parametrize("env", [*WALKERS, "InvertedDoublePendulumBulletEnv-v0", SCAMPER])
def test_keypoints_lie_on_the_rendered_body_in_any_pose(env):
    task = task_named(env)
    body, skeleton = task.robot()
    made, client = make_env(task.spec)
    with made:
        pose = (
            random_poses(skeleton, 1, np.random.default_rng(1))[0]
            + skeleton.movable * (np.arange(len(skeleton.names)) == 2) * 5
        )
        body.place(client, pose)
        assert skeleton.difference(body.poses(np.array(body.read(client))), pose) == pytest.approx(0, abs=1e-6)
        camera = Camera.aimed(pose[:3], 3 * skeleton.size, 0.3, -0.1, 200, 200, 200)
        columns, rows = camera.project(skeleton.points(pose[None])[0]).round().astype(int).T
        assert (camera.render(client)[2][rows, columns] > -2).all()


@pytest.mark.parametrize(("env", "count"), list(zip(WALKERS, [1, 2, 1, 4], strict=True)))
def test_symmetries_are_found_and_look_the_same(env, count):
    skeleton = task_named(env).skeleton
    poses = random_poses(skeleton, 5, np.random.default_rng(0))
    assert len(symmetries(skeleton)) == count
    for symmetry in symmetries(skeleton):
        assert skeleton.points(symmetry.apply(poses)) == pytest.approx(
            skeleton.points(poses)[:, symmetry.keypoints], abs=0.01
        )


def test_pairs_never_span_a_reset_but_do_span_rollouts():
    task, lag = task_named(HOPPER), 8
    collector = Collector(task, 3, 0, Viewing("pose", lag=lag))
    collector.begin(Episodes(20), seed=0)
    first, second = (collector.collect(untrained(task), 50)[0] for _ in range(2))
    ended, paired = (np.concatenate([getattr(first, name), getattr(second, name)]) for name in ("ended", "paired"))
    assert ended.sum() > 10
    assert not paired[:lag].any()
    for step in range(lag, 100):
        assert np.array_equal(paired[step], ~ended[step - lag : step].any(0))
    assert np.array_equal(second.views[:lag], first.views[-lag:])


def test_one_fall_ends_the_rehearsals_of_every_worker(monkeypatch):
    monkeypatch.setattr("ifo.sim.pool.cpu_count", lambda: 2)
    hopping = ifo.load(DEMONSTRATORS / "hopper")
    first, *later = hopping.weights
    numbed_in_mode_1 = np.vstack([first, 0 * first[0], 100 + first[0]])
    policy = replace(hopping, weights=(numbed_in_mode_1, *later), context=Context(modes=2))
    with Pool(task_named(HOPPER), Viewing("pose", lag=8), 4) as pool:
        pool.begin(Episodes(20), seed=0)
        whole, cut = pool.rehearse(policy, 1), pool.rehearse(policy, 1, until_a_fall=True)
        assert len(pool.rehearse(policy, 3)) == 6 and len(pool.rehearse(policy, 3, until_a_fall=True)) == 4
    assert [own.terminated for own in whole + cut] == [False, True] * 2
    assert len(whole[0].actions) == len(whole[0].views) == 1000
    assert len(cut[0].actions) < len(cut[1].actions) + VIEWS_BETWEEN_CHECKS


def test_an_imitation_pool_refuses_to_tell_the_true_reward():
    task = task_named(HOPPER)
    with Pool(task, Viewing("pose", lag=8), 2) as pool:
        pool.begin(Episodes(20), seed=0)
        pool.start_rollout(untrained(task), 20)
        pool.finish_rollout()
        with pytest.raises(IfoError):
            pool.true_rewards()


def test_a_dead_worker_is_a_clear_error():
    task = task_named(HOPPER)
    with Pool(task, Viewing("pose", lag=8), 2) as pool:
        pool.workers.processes[0].kill()
        with pytest.raises(IfoError, match="worker died"):
            pool.rehearse(None, 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", [SCAMPER, f"{pybullet_data.getDataPath()}/mjcf/ant.xml"])
def test_a_model_file_makes_a_valid_environment(path):
    with ModelEnv(path) as env:
        check_env(env)
    assert task_named(path).step_seconds == pytest.approx(1 / 60, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "Cannot read"),
        ("<robot", "Cannot read"),
        ("<html/>", "neither URDF nor MJCF"),
        ("<robot name='a'/>", "Cannot use"),
    ],
)
def test_a_bad_model_file_names_the_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "robot.urdf").write_text(text)
    with pytest.raises(IfoError, match=cause):
        open_task(tmp_path / "robot.urdf")


def test_an_environment_on_pybullets_default_client_trains(tmp_path):
    """The way tutorials write one: no client id anywhere, and several simulation steps in one of its own."""
    (tmp_path / "tutorial.py").write_text(
        """
import gymnasium, numpy as np, pybullet as p, pybullet_data

class Tutorial(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))
    def __init__(self):
        self.client = p.connect(p.DIRECT)
    def reset(self, seed=None, options=None):
        p.resetSimulation()
        self.robot = p.loadMJCF(pybullet_data.getDataPath() + "/mjcf/inverted_pendulum.xml")[-1]
        p.setJointMotorControl2(self.robot, 0, p.VELOCITY_CONTROL, force=0)
        return np.zeros(2, "f"), {}
    def step(self, action):
        p.setJointMotorControl2(self.robot, 0, p.VELOCITY_CONTROL, targetVelocity=action - 0.5, force=500)
        for _ in range(4):
            p.stepSimulation()
        state = np.array(p.getJointState(self.robot, 0)[:2], "f")
        return state, state[1], False, False, {}
    def close(self):
        p.disconnect(self.client)

gymnasium.register("Tutorial-v0", Tutorial, max_episode_steps=50)
"""
    )
    arguments = "expert", "--env", "tutorial:Tutorial-v0", "--out", "run", "--steps", 12000, "--json"
    assert json.loads(run_ifo(*arguments, cwd=tmp_path, check=True).stdout)["return"] > 20
    assert "--env tutorial:Tutorial-v0" in run_ifo("eval", "run", cwd=tmp_path).stderr
