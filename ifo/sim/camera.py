"""A pinhole camera, and PyBullet's software renderer behind it."""

from dataclasses import dataclass

import numpy as np

from ifo.arrays import Array
from ifo.sim.bullet import bullet

NEAR, FAR = 0.05, 200.0


def view_rotation(yaw: float, elevation: float) -> Array:
    """World to camera [3, 3]. Its rows are right, down and forward; at zero the camera looks along +y."""
    right = np.array([np.cos(yaw), np.sin(yaw), 0])
    forward = np.array([-np.sin(yaw) * np.cos(elevation), np.cos(yaw) * np.cos(elevation), -np.sin(elevation)])
    return np.array([right, np.cross(forward, right), forward])


@dataclass(frozen=True, eq=False)
class Camera:
    """Pixel (0, 0) is the centre of the top-left pixel, as in OpenCV."""

    position: Array
    rotation: Array
    focal: float  # pixels
    width: int
    height: int

    @classmethod
    def aimed(
        cls,
        target: Array,
        distance: float,
        yaw: float,
        elevation: float,
        focal: float,
        width: int,
        height: int,
    ) -> Camera:
        rotation = view_rotation(yaw, elevation)
        return cls(target - distance * rotation[2], rotation, focal, width, height)

    @property
    def centre(self) -> Array:
        return (np.array([self.width, self.height]) - 1) / 2

    @property
    def matrix(self) -> Array:
        """[3, 4] from homogeneous world points to homogeneous pixels."""
        intrinsics = np.diag([self.focal, self.focal, 1.0])
        intrinsics[:2, 2] = self.centre
        return intrinsics @ np.column_stack([self.rotation, -self.rotation @ self.position])

    def project(self, points: Array) -> Array:
        seen = (points - self.position) @ self.rotation.T
        return self.centre + self.focal * seen[..., :2] / seen[..., 2:]

    def unproject(self, pixels: Array, depths: Array) -> Array:
        seen = np.column_stack([(pixels - self.centre) / self.focal, np.ones(len(pixels))]) * depths[:, None]
        return seen @ self.rotation + self.position

    def render(self, client: int, light: Array | None = None) -> tuple[Array, Array, Array]:
        """Colours [H, W, 3], depths [H, W] in metres, and link indices [H, W]: -1 a base, -2 nothing."""
        view = np.eye(4)
        view[:3] = np.column_stack([self.rotation, -self.rotation @ self.position]) * [[1], [-1], [-1]]
        projection = np.zeros((4, 4))
        # The third column moves the renderer's sample points from pixel corners to pixel centres.
        projection[0] = 2 * self.focal / self.width, 0, 1 / self.width, 0
        projection[1] = 0, 2 * self.focal / self.height, 1 / self.height, 0
        projection[2] = 0, 0, (FAR + NEAR) / (NEAR - FAR), 2 * FAR * NEAR / (NEAR - FAR)
        projection[3, 2] = -1
        _, _, colours, depths, labels = bullet.getCameraImage(
            self.width,
            self.height,
            view.T.ravel().tolist(),
            projection.T.ravel().tolist(),
            lightDirection=[-5, -40, 200] if light is None else light.tolist(),
            renderer=bullet.ER_TINY_RENDERER,
            flags=bullet.ER_SEGMENTATION_MASK_OBJECT_AND_LINKINDEX,
            physicsClientId=client,
        )
        shape = self.height, self.width
        # A pybullet that was compiled without NumPy, as pip does it, gives tuples. These are their fast conversions.
        depths, labels = np.asarray(depths, np.float32).reshape(shape), np.asarray(labels, np.int32).reshape(shape)
        return (
            np.frombuffer(bytearray(colours), np.uint8).reshape(*shape, 4)[..., :3],
            FAR * NEAR / (FAR - (FAR - NEAR) * depths),
            np.where(labels < 0, -2, (labels >> 24) - 1),
        )


def following_picture(client: int, target: Array, metres: float) -> Array:
    """A 320×240 side view, from a little above, of a body that is `metres` in size."""
    return Camera.aimed(target, 2.4 * metres, 0, np.radians(25), 230, 320, 240).render(client)[0]
