"""A stock walker without the links that weigh nothing: the same motion, for less work.

PyBullet loads an MJCF body as a weightless link on the joint, and a second link fixed to it. A step costs by the link.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pybullet_data
from scipy.spatial.transform import Rotation

from ifo.arrays import Array
from ifo.sim.body import find_body, joint_infos
from ifo.sim.bullet import bullet, quiet, set_up_world

FLOOR, ROBOT = 0, 1  # their bodies' numbers
MOVING, STATIC = 1, 2  # Bullet's groups of colliders
# For a link that touches nothing. Bullet stops tracking a bounding box this large, which saves more than no shape does.
UNTRACKED = ElementTree.Element("geom", type="sphere", size="1e6")
CONTACT_CORRECTION, CONTACT_SHARE = 0.9, 0.02  # as in the stock scene. PyBullet cannot be asked for them
KINDS = {bullet.JOINT_REVOLUTE: "continuous", bullet.JOINT_PRISMATIC: "prismatic", bullet.JOINT_FIXED: "fixed"}


class Twin:
    """It takes its measures from a stock environment, whose joints it leaves at zero."""

    def __init__(self, stock: Any, client: int, aloft: tuple[str, ...] = ()) -> None:
        """The links named in `aloft` cannot reach the floor before an episode ends, so it is not looked for."""
        original = find_body(client)
        body = original.id
        infos = joint_infos(body, client)
        self.engine = bullet.getPhysicsEngineParameters(client)
        self.floor = bullet.getDynamicsInfo(stock.scene.ground_plane_mjcf[0], -1, client)
        self.start = bullet.getBasePositionAndOrientation(body, client)[0]
        # Each of these lists ends with the base, so that PyBullet's number for it, -1, finds it.
        names = [info[12].decode() for info in infos] + [bullet.getBodyInfo(body, client)[0].decode()]
        dynamics = [bullet.getDynamicsInfo(body, link, client) for link in (*range(len(infos)), -1)]
        frames = np.array(
            [bullet.getLinkState(body, link, 0, 1, client)[4] for link in range(len(infos))] + [self.start]
        )
        # A link hangs by its own joint, or by that of the weightless link which it is fixed to.
        hangs_by = {
            link: parent if kind == bullet.JOINT_FIXED and not dynamics[parent][0] else link
            for link, _, kind, *_, parent in infos
        }
        dropped = {joint for link, joint in hangs_by.items() if joint != link}
        kept = [-1, *(link for link in hangs_by if link not in dropped)]
        self.names = [names[link] for link in kept[1:]]
        self.merged = [hangs_by[link] != link for link in kept[1:]]
        number = {hangs_by[link]: index for index, link in enumerate(kept[1:])}  # of each stock joint here
        self.body = replace(
            original,
            id=ROBOT,
            root_link=kept.index(original.root_link) - 1,
            root_joints=tuple((number[joint], axis, sign) for joint, axis, sign in original.root_joints),
            joints=tuple(number[joint] for joint in original.joints),
        )
        self.frictions = [dynamics[link][1] for link in kept]
        foot = stock.robot.foot_list[0]
        self.foot, self.foot_reach = self.names.index(foot), _reach(body, names.index(foot), client)

        model = ElementTree.parse(Path(pybullet_data.getDataPath(), "mjcf", stock.robot.model_xml))
        origins, parts = frames[[*hangs_by.values(), -1]], []
        self.touching = []  # for each link, whether it can touch the floor
        for link in kept:
            geoms = model.findall(f".//body[@name='{names[link]}']/geom")
            self.touching.append(bool(geoms) and names[link] not in aloft)
            geoms = geoms if self.touching[-1] else [UNTRACKED]
            parts.append(_link(names[link], dynamics[link], geoms, frames[link] - origins[link]))
            if link >= 0:
                info = infos[hangs_by[link]]
                parts.append(_joint(info, names[info[16]], names[link], origins[link] - origins[info[16]]))
        self.urdf = "\n".join(["<robot name='twin'>", *parts, "</robot>"])  # PyBullet breaks a long line anywhere

    def connect(self) -> int:
        """A new simulation of the robot on the floor."""
        client = bullet.connect(bullet.DIRECT)
        set_up_world(client, *(self.engine[key] for key in ("fixedTimeStep", "numSubSteps", "numSolverIterations")))
        bullet.setDefaultContactERP(CONTACT_CORRECTION, client)
        plane = bullet.createCollisionShape(bullet.GEOM_PLANE, physicsClientId=client)
        # As a plain rigid body it is left out of the articulated solver.
        floor = bullet.createMultiBody(0, plane, useMaximalCoordinates=True, physicsClientId=client)
        bullet.changeDynamics(floor, -1, lateralFriction=self.floor[1], physicsClientId=client)
        with tempfile.TemporaryDirectory() as folder, quiet():
            Path(folder, "twin.urdf").write_text(self.urdf)
            flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_MAINTAIN_LINK_ORDER
            body = bullet.loadURDF(f"{folder}/twin.urdf", self.start, flags=flags, physicsClientId=client)
        for link, (friction, touching) in enumerate(zip(self.frictions, self.touching, strict=True), start=-1):
            bullet.changeDynamics(body, link, lateralFriction=friction, physicsClientId=client)
            # Links never collide with each other, but would be paired up in every step before PyBullet saw that.
            # It pairs two shapes if either one's mask has the other's group.
            bullet.setCollisionFilterGroupMask(body, link, MOVING * touching, STATIC * touching, client)
        joints = range(len(self.names))
        bullet.setJointMotorControlArray(
            body, joints, bullet.VELOCITY_CONTROL, forces=[0] * len(joints), physicsClientId=client
        )
        # A contact lasts within a share of its link's reach, which MJCF's loader pads. That share is one setting for
        # the whole process, and is read when two shapes are first tested.
        share = CONTACT_SHARE * self.foot_reach / _reach(body, self.foot, client)
        bullet.setPhysicsEngineParameter(contactBreakingThreshold=share, physicsClientId=client)
        bullet.performCollisionDetection(client)
        bullet.setPhysicsEngineParameter(contactBreakingThreshold=CONTACT_SHARE, physicsClientId=client)
        return client


def _reach(body: int, link: int, client: int) -> float:
    """How far the link's bounding box can extend from its centre of mass."""
    low, high = np.subtract(bullet.getAABB(body, link, client), bullet.getLinkState(body, link, 0, 1, client)[0])
    return float(np.linalg.norm(high - low) + np.linalg.norm(high + low)) / 2


def _link(name: str, dynamics: Any, geoms: list[ElementTree.Element], shift: Array) -> str:
    """`shift` is where the MJCF body's origin lies from the link's."""
    mass, _, (xx, yy, zz), centre, *_ = dynamics
    return (
        f"<link name='{name}'><inertial><origin xyz='{_spaced(shift + centre)}'/><mass value='{mass}'/>"
        f"<inertia ixx='{xx}' iyy='{yy}' izz='{zz}' ixy='0' ixz='0' iyz='0'/></inertial>"
        f"{''.join(_collision(geom, shift) for geom in geoms)}</link>"
    )


def _collision(geom: ElementTree.Element, shift: Array) -> str:
    """The stock walkers are made of spheres and capsules."""

    def numbers(key: str, default: str = "") -> Array:
        return np.array(geom.get(key, default).split(), dtype=float)

    radius, *half = numbers("size")
    centre, turn = numbers("pos", "0 0 0"), numbers("axisangle", "0 0 1 0")
    turn, length = Rotation.from_rotvec(turn[:3] * turn[3]), 2.0 * sum(half)
    if "fromto" in geom.attrib:
        start, end = numbers("fromto").reshape(2, 3)
        centre, length = (start + end) / 2, float(np.linalg.norm(end - start))
        turn = Rotation.align_vectors(end - start, [0, 0, 1])[0]
    angles = bullet.getEulerFromQuaternion(turn.as_quat())  # SciPy's warns of gimbal lock at a level capsule
    return (
        f"<collision><origin xyz='{_spaced(shift + centre)}' rpy='{_spaced(angles)}'/>"
        f"<geometry><{geom.get('type')} radius='{radius}' length='{length}'/></geometry></collision>"
    )


def _joint(info: Any, parent: str, child: str, offset: Array) -> str:
    lower, upper = info[8:10]
    kind = "revolute" if lower < upper else KINDS[info[2]]
    return (
        f"<joint name='{child}' type='{kind}'><parent link='{parent}'/><child link='{child}'/>"
        f"<origin xyz='{_spaced(offset)}'/><axis xyz='{_spaced(info[13])}'/>"
        f"<limit lower='{lower}' upper='{upper}' effort='0' velocity='0'/></joint>"
    )


def _spaced(values: Any) -> str:
    return " ".join(map(str, values))
