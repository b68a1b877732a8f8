"""PyBullet's racecar on a walled road, with a camera as its only view of the world."""

from itertools import pairwise
from typing import Any, Literal

import cv2
import gymnasium
import numpy as np
import pybullet_data
from gymnasium.spaces import Box

from ifo.arrays import Array
from ifo.sim.bullet import bullet, quiet, set_up_world
from ifo.sim.camera import Camera

STEP_SECONDS, SUBSTEPS = 0.1, 6
HALF_WIDTH, LENGTH = 1.1, 14.0  # of the road, in metres
BEND_START, BEND_RADIUS = 2.0, 3.5
TOP_SPEED, FULL_LOCK, WHEEL_RADIUS = 3.0, 0.35, 0.05
OTHER_SPEED = 0.4
WHEELS, STEERING = (2, 3, 5, 7), (4, 6)  # joints of racecar.urdf
FRAME, RETINA = (96, 48), (16, 8)  # the camera's width and height, and what the policy gets of them
SKY = (150, 200, 250)


class DrivingEnv(gymnasium.Env):
    """`pass` has a slower car ahead on a straight road, and `bend` a left-hand bend. Any contact ends the episode.

    The action is steering and throttle. The observation is the camera's picture, shrunk to RETINA, then the car's
    speed, its steering angle and its bumper. The reward, metres along the road, serves only `ifo eval`. `info` has
    the car's `along` and `offset` on the road, left being positive, and its `lead` over the other car.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10, "first_person": True}  # noqa: RUF012

    def __init__(self, course: Literal["pass", "bend"] = "pass", render_mode: str | None = None) -> None:
        self.render_mode, self.bends = render_mode, course == "bend"
        self.action_space = Box(-1, 1, (2,), np.float32)
        self.observation_space = Box(-1, 1, (3 * RETINA[0] * RETINA[1] + 3,), np.float32)
        with quiet():
            self.client = client = bullet.connect(bullet.DIRECT)
            self.car = bullet.loadURDF(
                f"{pybullet_data.getDataPath()}/racecar/racecar.urdf",
                flags=bullet.URDF_IGNORE_VISUAL_SHAPES,
                physicsClientId=client,
            )
        for link in range(-1, bullet.getNumJoints(self.car, client)):  # the camera never sees its own car
            bullet.changeVisualShape(self.car, link, rgbaColor=[0, 0, 0, 0], physicsClientId=client)
        set_up_world(client, STEP_SECONDS, SUBSTEPS, solver_iterations=12)
        self.floor = self._box([6, 0, -0.5], [14, 14, 0.5], (0.3, 0.3, 0.33))
        # The walls change colour along the road: with no scenery, a camera could not tell progress from standing.
        for side, first, last in ((1, (1, 0.95, 0.7), (0.5, 0.3, 0.9)), (-1, (0.1, 0.55, 0.2), (1, 0.7, 0.1))):
            for start, end in pairwise(np.arange(-1, LENGTH + 3, 1.0)):
                ends = np.array([self._on_road(along, side * HALF_WIDTH) for along in (start, end)])
                (x, y), (dx, dy) = ends.mean(0), ends[1] - ends[0]
                change = np.subtract(last, first) * np.clip(start / 10, 0, 1)
                colour = np.add(first, change)
                self._box([x, y, 0.1], [np.hypot(dx, dy) / 2, 0.03, 0.1], colour, np.arctan2(dy, dx))
        self.other = self._box([-9, 0, 0.11], [0.25, 0.16, 0.1], (0.9, 0.1, 0.1))
        self.parked = bullet.saveState(client)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        offset, heading, gap, other_offset = self.np_random.uniform([-0.15, -0.08, 2.5, -0.1], [0.15, 0.08, 3.5, 0.1])
        bullet.restoreState(self.parked, physicsClientId=self.client)
        self._put(self.car, [0, offset, 0.002], heading)
        self.other_place = np.array([-9 if self.bends else gap, other_offset, 0.11])
        self._put(self.other, self.other_place)
        return self._observe(bumped=False)

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        steering, throttle = np.clip(action, -1, 1).tolist()
        car, client, before = self.car, self.client, self.along
        spin = TOP_SPEED * (throttle + 1) / 2 / WHEEL_RADIUS
        bullet.setJointMotorControlArray(
            car, WHEELS, bullet.VELOCITY_CONTROL, targetVelocities=[spin] * 4, forces=[0.3] * 4, physicsClientId=client
        )
        bullet.setJointMotorControlArray(
            car,
            STEERING,
            bullet.POSITION_CONTROL,
            targetPositions=[FULL_LOCK * steering] * 2,
            positionGains=[0.3] * 2,
            physicsClientId=client,
        )
        self.other_place[0] += OTHER_SPEED * STEP_SECONDS
        self._put(self.other, self.other_place)
        bullet.stepSimulation(client)
        bumped = any(contact[2] != self.floor for contact in bullet.getContactPoints(car, physicsClientId=client))
        observation, info = self._observe(bumped)
        return observation, self.along - before, bumped, False, info

    def render(self) -> Any:
        return self.frame

    def close(self) -> None:
        if self.client >= 0:
            bullet.disconnect(self.client)
            self.client = -1

    def _observe(self, bumped: bool) -> tuple[Array, dict[str, Any]]:
        (x, y, _), quaternion = bullet.getBasePositionAndOrientation(self.car, self.client)
        heading = bullet.getEulerFromQuaternion(quaternion)[2]
        camera = Camera.aimed(np.array([x, y, 0.4]), 0, heading - np.pi / 2, 0.25, 0.42 * FRAME[0], *FRAME)
        colours, _, links = camera.render(self.client)
        self.frame = np.where(links[..., None] == -2, np.array(SKY, np.uint8), colours)
        speed = np.linalg.norm(bullet.getBaseVelocity(self.car, self.client)[0])
        steering = bullet.getJointState(self.car, STEERING[0], self.client)[0]
        retina = cv2.resize(self.frame, RETINA, interpolation=cv2.INTER_AREA).ravel() / 255
        observation = np.array([*retina, speed / TOP_SPEED, steering / FULL_LOCK, bumped], dtype=np.float32)
        self.along, offset = x, y
        if self.bends and x > BEND_START - (y > BEND_RADIUS) * LENGTH:
            self.along = BEND_START + BEND_RADIUS * (np.arctan2(x - BEND_START, BEND_RADIUS - y) % (2 * np.pi))
            offset = BEND_RADIUS - np.hypot(x - BEND_START, BEND_RADIUS - y)
        return observation.clip(-1, 1), {"along": self.along, "offset": offset, "lead": x - self.other_place[0]}

    def _on_road(self, along: float, offset: float) -> Array:
        if not self.bends or along < BEND_START:
            return np.array([along, offset])
        angle, radius = (along - BEND_START) / BEND_RADIUS, BEND_RADIUS - offset
        return np.array([BEND_START + radius * np.sin(angle), BEND_RADIUS - radius * np.cos(angle)])

    def _box(self, centre: Any, half_sizes: Any, colour: Any, heading: float = 0) -> int:
        shape = {"shapeType": bullet.GEOM_BOX, "halfExtents": half_sizes, "physicsClientId": self.client}
        solid, visual = bullet.createCollisionShape(**shape), bullet.createVisualShape(**shape, rgbaColor=[*colour, 1])
        box = bullet.createMultiBody(0, solid, visual, physicsClientId=self.client)
        self._put(box, centre, heading)
        return box

    def _put(self, body: int, position: Any, heading: float = 0) -> None:
        quaternion = bullet.getQuaternionFromEuler([0, 0, heading])
        bullet.resetBasePositionAndOrientation(body, position, quaternion, self.client)
