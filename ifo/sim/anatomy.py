"""Derive a robot's skeleton and keypoints from its loaded model, so that no robot needs code of its own."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ifo.arrays import Array
from ifo.errors import IfoError
from ifo.sim.body import Body, isolate, joint_infos, world_axis
from ifo.sim.bullet import bullet
from ifo.sim.camera import Camera
from ifo.sim.skeleton import PITCH, ROOT, ROOT_AXES, ROOT_NAMES, Skeleton


def measure_skeleton(body: Body, client: int, rest: Array) -> Skeleton:
    """The skeleton of a body whose joints are all at zero, as `find_body` leaves them.

    This spoils the scene: use a simulation that is closed afterwards.
    """
    infos = joint_infos(body.id, client)
    origin = np.array(body.root_frame(client)[0])

    def carrier(link: int) -> int:
        while link > body.root_link and link not in body.joints:
            link = infos[link][16]
        return ROOT + body.joints.index(link) if link in body.joints else PITCH

    def limits(joint: int) -> tuple[float, float]:
        lower, upper = infos[joint][8:10]
        return (lower, upper) if 0 < upper - lower < 2 * np.pi else (-np.inf, np.inf)

    parents = np.array([*range(-1, PITCH), *(carrier(infos[joint][16]) for joint in body.joints)])
    anchors = np.zeros((len(parents), 3))
    anchors[ROOT:] = [bullet.getLinkState(body.id, joint, 0, 1, client)[4] - origin for joint in body.joints]
    movable = np.ones(len(parents), dtype=bool)
    driven = [coordinate for _, coordinate, _ in body.root_joints]
    movable[:ROOT] = body.floating | np.isin(range(ROOT), driven)

    keypoints: list[Array] = []
    carriers: list[int] = []

    def keypoint(point: Array, moved_by: int, reach: float) -> int:
        """The index of the keypoint at `point`. Ends that meet at a joint share one, on the joint."""
        for joint in range(ROOT, len(parents)):
            hinge = infos[body.joints[joint - ROOT]][2] == bullet.JOINT_REVOLUTE
            if hinge and moved_by in (joint, parents[joint]) and np.linalg.norm(anchors[joint] - point) < reach:
                point, moved_by = anchors[joint], parents[joint]
                break
        for index, other in enumerate(keypoints):
            if carriers[index] == moved_by and np.linalg.norm(other - point) < reach:
                return index
        keypoints.append(point)
        carriers.append(moved_by)
        return len(keypoints) - 1

    bones, radii, links = [], [], []
    for link, ends, radius in _scan_shapes(body, client):
        bones.append([keypoint(end - origin, carrier(link), 0.75 * radius) for end in ends])
        radii.append(radius)
        links.append(link)
    if len(keypoints) < 3:
        raise IfoError("The robot's model has too few visible shapes to be recognised in a video.")
    return Skeleton(
        names=ROOT_NAMES + tuple(infos[joint][1].decode() for joint in body.joints),
        parents=parents,
        hinged=np.array([False] * 3 + [True] * 3 + [infos[j][2] == bullet.JOINT_REVOLUTE for j in body.joints]),
        axes=np.array([*ROOT_AXES, *(world_axis(body.id, joint, client) for joint in body.joints)]),
        anchors=anchors,
        limits=np.array([(-np.inf, np.inf)] * ROOT + [limits(joint) for joint in body.joints]),
        movable=movable,
        rest=rest,
        keypoints=np.array(keypoints),
        carriers=np.array(carriers),
        bones=np.array(bones),
        bone_radii=np.array(radii),
        bone_links=np.array(links),
    )


def _scan_shapes(body: Body, client: int) -> Iterator[tuple[int, Array, float]]:
    """Each visible shape's link, the two ends [2, 3] of its long axis, and its radius about that axis.

    Shapes are measured from depth images, one at a time: PyBullet reports no extent for a mesh, and no
    direction for an MJCF capsule that is given by its ends.
    """
    isolate(body, client)
    counts = Counter(shape[1] for shape in bullet.getVisualShapeData(body.id, 0, client))
    for link in counts:
        bullet.changeVisualShape(body.id, link, rgbaColor=[1, 1, 1, 0], physicsClientId=client)
    boxes = np.array([bullet.getAABB(body.id, link, client) for link in counts]).reshape(-1, 3)
    for link, count in counts.items():
        for shape in range(count):
            bullet.changeVisualShape(body.id, link, shape, rgbaColor=[1, 1, 1, 1], physicsClientId=client)
            surface = _scan(client, boxes, 64)
            surface = _scan(client, surface, 96) if len(surface) > 3 else surface
            bullet.changeVisualShape(body.id, link, shape, rgbaColor=[1, 1, 1, 0], physicsClientId=client)
            if len(surface) > 3:
                axes = np.linalg.eigh(np.cov(surface.T))[1].T
                along = surface @ axes.T
                centre, extents = (along.min(0) + along.max(0)) / 2 @ axes, np.ptp(along, axis=0)
                radius = float(extents[:2].mean() / 2)
                half = axes[2] * np.sign(axes[2] @ [1, 0.3, -2]) * max(extents[2] / 2 - radius, 0)
                yield link, np.array([centre - half, centre + half]), radius


def _scan(client: int, around: Array, pixels: int) -> Array:
    """Surface points [M, 3] of what is visible near the points `around`, seen from six sides."""
    centre, span = (around.min(0) + around.max(0)) / 2, 1.3 * np.ptp(around, axis=0).max()
    points = []
    for yaw, elevation in np.pi / 2 * np.array([(0, 0), (1, 0), (2, 0), (3, 0), (0, 1), (0, -1)]):
        camera = Camera.aimed(centre, 6 * span, yaw, elevation, 6 * pixels, pixels, pixels)
        _, depths, links = camera.render(client)
        points.append(camera.unproject(np.argwhere(links > -2)[:, ::-1], depths[links > -2]))
    return np.concatenate(points)
