"""From an `--env` value to everything that is known about the environment before learning."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete

import ifo.envs  # noqa: F401  (registers them)
from ifo.errors import IfoError, suggestion
from ifo.sim.anatomy import measure_skeleton
from ifo.sim.body import Body, body_ids, find_body, moving_joints
from ifo.sim.bullet import bullet, clients_held, connected_clients, quiet
from ifo.sim.skeleton import Skeleton

MODEL_SUFFIXES = (".urdf", ".xml", ".mjcf")
DEFAULT_EPISODE_STEPS = 1000


@dataclass(frozen=True, eq=False)
class Task:
    name: str  # what `open_task` needs to open it again, from any working directory
    spec: EnvSpec
    observation_size: int
    action_space: Box | Discrete
    step_seconds: float
    episode_steps: int
    render_modes: tuple[str, ...]
    body: Body | None  # None outside PyBullet, and where the camera rides on the robot
    skeleton: Skeleton | None
    one_per_process: bool  # the environment talks to PyBullet's default client, so copies would collide

    @property
    def renders(self) -> bool:
        return "rgb_array" in self.render_modes

    @property
    def idle_action(self) -> Any:
        space = self.action_space
        return space.start if isinstance(space, Discrete) else np.clip(np.zeros_like(space.low), space.low, space.high)

    def robot(self) -> tuple[Body, Skeleton]:
        if self.body is None or self.skeleton is None:
            raise IfoError(
                f"{self.name} shows no jointed PyBullet robot, which the pose encoder needs. Try --encoder resnet18."
            )
        return self.body, self.skeleton


def make_env(spec: EnvSpec, render_mode: str | None = None) -> tuple[Any, int | None]:
    """A started environment, and the PyBullet client that it connected, if any."""
    with clients_held(), quiet():
        before = connected_clients()
        options: dict[str, Any] = {"render_mode": render_mode} if render_mode else {}
        env = gymnasium.make(spec, disable_env_checker=True, **options)
        # This also gets past Ant's first episode, which differs from later ones under the same seed.
        env.reset(seed=0)
        return env, min(connected_clients() - before, default=None)


def is_model_file(name: str) -> bool:
    return name.lower().endswith(MODEL_SUFFIXES)


def open_task(env_name: str | os.PathLike[str]) -> Task:
    """From a Gymnasium id, `module:id` for one that a module registers, or a URDF or MJCF file."""
    name = os.fspath(env_name)
    if is_model_file(name):
        name = str(Path(name).resolve())
    spec = _find_spec(name)
    try:
        env, client = make_env(spec)
    except (gymnasium.error.Error, ImportError) as error:
        raise IfoError(f"Cannot start {name}: {error}") from error
    with env, quiet():
        if not isinstance(env.observation_space, Box) or len(env.observation_space.shape) != 1:
            raise IfoError(f"{name} observes {env.observation_space}; a flat Box is needed.")
        if not isinstance(env.action_space, Box | Discrete) or len(env.action_space.shape or ()) > 1:
            raise IfoError(f"{name} takes actions in {env.action_space}; a flat Box or a Discrete is needed.")
        body = skeleton = None
        if client is None or env.metadata.get("first_person"):
            step_seconds = 1 / env.metadata.get("render_fps", 30)
        else:
            step_seconds = _time_one_step(env, client)
            if any(moving_joints(index, client) for index in body_ids(client)):
                env.reset(seed=0)
                body = find_body(client)
                env.reset(seed=0)
                rest = body.poses(np.array(body.read(client)))
                skeleton = measure_skeleton(find_body(client), client, rest)
        return Task(
            name=name,
            spec=spec,
            observation_size=env.observation_space.shape[0],
            action_space=env.action_space,
            step_seconds=step_seconds,
            episode_steps=spec.max_episode_steps or DEFAULT_EPISODE_STEPS,
            render_modes=tuple(env.metadata.get("render_modes", ())),
            body=body,
            skeleton=skeleton,
            one_per_process=client is not None and _copies_collide(spec),
        )


def import_from_here() -> None:
    """Let a module that the user names be found in the working directory, as `python` itself would."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def _find_spec(name: str) -> EnvSpec:
    if is_model_file(name):
        entry_point = "ifo.sim.model_env:ModelEnv"
        return EnvSpec("Model-v0", entry_point, max_episode_steps=DEFAULT_EPISODE_STEPS, kwargs={"path": name})
    module, _, env_id = name.rpartition(":")
    if module:
        import_from_here()
        try:
            __import__(module)
        except ImportError as error:
            raise IfoError(f"Cannot import {module} for {name}: {error}") from error
    if env_id not in gymnasium.registry:
        raise IfoError(f"Unknown environment {env_id}.{suggestion(env_id, gymnasium.registry)}")
    return gymnasium.spec(env_id)


def _time_one_step(env: Any, client: int) -> float:
    """Simulated seconds in one `step`, read from a shapeless marker that drifts at 1 m/s meanwhile."""
    env.reset(seed=0)
    marker = bullet.createMultiBody(1, physicsClientId=client)
    bullet.changeDynamics(marker, -1, linearDamping=0, physicsClientId=client)
    bullet.resetBaseVelocity(marker, [0, 1, 0], physicsClientId=client)
    env.action_space.seed(0)
    env.step(env.action_space.sample())
    seconds = round(bullet.getBasePositionAndOrientation(marker, client)[0][1], 7)
    bullet.removeBody(marker, client)
    if seconds <= 0:
        raise IfoError(f"A step of {env.spec.id} does not advance its PyBullet simulation.")
    return float(seconds)


def _copies_collide(spec: EnvSpec) -> bool:
    env, client = make_env(spec)
    with env:
        return client is None or bullet.getNumBodies(client) == 0
