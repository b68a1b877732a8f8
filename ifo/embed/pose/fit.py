"""Fit a skeleton and one camera to the keypoints of a shot.

The camera keeps its direction and lens through the shot. Poses are in a world that moves with the camera,
so their x, y and z hold whatever it does to follow the body, shaking included.
"""

from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np

from ifo.arrays import Array
from ifo.embed.pose.crops import pixels_per_metre
from ifo.embed.pose.studio import canonical_symmetry, random_poses
from ifo.sim.camera import Camera
from ifo.sim.skeleton import PITCH, ROLL, ROOT, YAW, Skeleton, X, Y, Z
from ifo.sim.symmetry import look_alikes, symmetries

NOISE = 0.012  # a keypoint's usual error, in body sizes
OUTLIER = 2.5  # in NOISE: where the robust loss gives way
CAMERA_FRAMES = 60  # the camera is fitted on this many frames,
INDEPENDENT_FRAMES = 15  # whose errors are so alike that they weigh as this many
USUAL_ELEVATION = np.radians(20)


@dataclass(frozen=True, eq=False)
class Fit:
    camera: Camera
    poses: Array  # [T, D]
    errors: Array  # [T] the mean distance to the keypoints, in body sizes


@dataclass(frozen=True, eq=False)
class _Problem:
    """A *view* is `[yaw, elevation, log focal length, log distance]`."""

    skeleton: Skeleton
    width: int
    height: int
    body_pixels: float
    usual_view: Array

    def camera(self, view: Array) -> Camera:
        return Camera.aimed(np.zeros(3), np.exp(view[3]), view[0], view[1], np.exp(view[2]), self.width, self.height)

    def view_precision(self) -> Array:
        # A body that can turn tells nothing of the camera's yaw.
        return np.array([1e-3 if self.skeleton.movable[YAW] else 0.3, 0.35, 0.25, 10]) ** -2.0

    def pose_prior(self, poses: Array) -> tuple[Array, Array]:
        """The offsets [T, D] from where the prior pulls, and its precisions."""
        skeleton = self.skeleton
        offsets = poses - np.clip(poses, *skeleton.limits.T)
        precision = np.where(offsets != 0, 0.5**-2, 0.0)
        offsets[:, [Y, YAW, ROLL, PITCH]] = poses[:, [Y, YAW, ROLL, PITCH]]
        precision[:, Y] = (skeleton.size * (2 if skeleton.movable[Y] else 0.06)) ** -2
        precision[:, [ROLL, PITCH]] = 0.2**-2 if skeleton.movable[YAW] else 0
        precision[:, YAW:ROOT] += 1e8 * ~skeleton.movable[YAW:ROOT]
        return offsets, precision

    def residuals(self, projected: Array, pixels: Array, weights: Array) -> tuple[Array, Array]:
        """In NOISE [T, K, 2], with look-alike keypoints matched the closest way; and their weights."""
        pixels, weights = pixels.copy(), weights.copy()
        for group in look_alikes(self.skeleton):
            orders = np.array(list(permutations(group)))
            distances = np.linalg.norm(pixels[:, orders] - projected[:, None, group], axis=-1)
            best = orders[np.sqrt(distances).sum(-1).argmin(1)]
            pixels[:, group] = np.take_along_axis(pixels, best[..., None], 1)
            weights[:, group] = np.take_along_axis(weights, best, 1)
        return (projected - pixels) / (NOISE * self.body_pixels), weights

    def costs(self, view: Array, poses: Array, pixels: Array, weights: Array) -> tuple[Array, Array]:
        """Per frame: the robust cost, and the mean error in body sizes."""
        residuals, weights = self.residuals(self.camera(view).project(self.skeleton.points(poses)), pixels, weights)
        squared = np.square(residuals).sum(-1)
        offsets, precision = self.pose_prior(poses)
        cost = (weights * OUTLIER**2 * np.log1p(squared / OUTLIER**2)).sum(1) + (precision * offsets**2).sum(1)
        return cost, NOISE * (weights * np.sqrt(squared)).sum(1) / weights.sum(1)

    def refine(
        self, view: Array, poses: Array, pixels: Array, weights: Array, steps: int, move_camera: bool = False
    ) -> tuple[Array, Array]:
        """Damped Gauss–Newton steps with Cauchy weights. A Schur complement keeps the frames apart."""
        frames, size = poses.shape
        damping = np.where(self.skeleton.hinged, 6.0, 2 / self.skeleton.size**2)
        for step in range(steps):
            camera = self.camera(view)
            points, by_pose = self.skeleton.points_and_jacobian(poses)
            projected = camera.project(points)
            residuals, matched = self.residuals(projected, pixels, weights)
            tolerance = OUTLIER * (3 if step < 2 else 1)  # wide at first, when everything is far off
            robust = np.repeat(matched / (1 + np.square(residuals).sum(-1) / tolerance**2), 2, axis=1)[..., None]
            depths = ((points - camera.position) @ camera.rotation[2])[..., None, None]
            by_point = (
                camera.focal * camera.rotation[:2] - (projected - camera.centre)[..., None] * camera.rotation[2]
            ) / depths
            jacobian = (by_point @ by_pose.swapaxes(2, 3)).reshape(frames, -1, size) / (NOISE * self.body_pixels)
            residuals = residuals.reshape(frames, -1, 1)
            offsets, precision = self.pose_prior(poses)
            weighted = (robust * jacobian).swapaxes(1, 2)
            hessian = weighted @ jacobian + np.eye(size) * (precision + damping)[:, None]
            change = np.linalg.solve(hessian, weighted @ residuals + (precision * offsets)[..., None])
            if move_camera:
                by_view = np.stack(
                    [self.camera(view + 1e-5 * unit).project(points) - projected for unit in np.eye(4)], -1
                )
                by_view = by_view.reshape(frames, -1, 4) / (1e-5 * NOISE * self.body_pixels)
                response = np.linalg.solve(hessian, weighted @ by_view)
                share = (robust * by_view).swapaxes(1, 2) * min(1, INDEPENDENT_FRAMES / frames)
                view_hessian = (share @ (by_view - jacobian @ response)).sum(0) + np.diag(self.view_precision() + 20)
                view_gradient = (share @ (residuals - jacobian @ change)).sum(0)[:, 0]
                view_change = np.linalg.solve(
                    view_hessian, view_gradient + self.view_precision() * (view - self.usual_view)
                )
                view_change /= max(1, np.abs(view_change).max() / 0.2)
                view = view - view_change
                change -= response @ view_change[:, None]
            poses = poses - np.clip(change[..., 0], -0.5, 0.5)
        return view, poses

    def first_guess(self, view: Array, pixels: Array, weights: Array) -> Array:
        """The stored pose that looks most alike, placed where the body is in the picture."""
        stored, points = _pose_bank(self.skeleton)
        camera = self.camera(view)
        wanted, known = _standardised(pixels), _standardised(points @ camera.rotation[:2].T)
        emphasis = np.repeat(weights, 2, axis=1)
        nearest = (emphasis @ np.square(known).T - 2 * (emphasis * wanted) @ known.T).argmin(1)
        # The body lies on its line of sight: in its own plane if it has one, else as far as its size says.
        rays = camera.unproject(pixels.mean(1), np.ones(len(pixels))) - camera.position
        if self.skeleton.movable[Y]:
            depths = camera.focal * points[nearest].std(1)[:, X] / pixels.std(1)[:, 0].clip(min=1)
        else:
            depths = -camera.position[Y] / rays[:, Y].clip(min=0.2)
        poses = stored[nearest]
        poses[:, [X, Y, Z]] = camera.position + depths[:, None] * rays - points[nearest].mean(1)
        return poses


def fit_shot(skeleton: Skeleton, pixels: Array, weights: Array, width: int, height: int) -> Fit:
    """`pixels` [T, K, 2] and `weights` [T, K] come from frames of `width` × `height`."""
    scale = float(np.median(pixels_per_metre(skeleton, pixels))) * 1.1
    # Between a usual lens and a usual distance, since a cropped picture has neither.
    focal = np.sqrt(min(width, height) * 2.5 * skeleton.size * scale)
    usual = np.array([0, USUAL_ELEVATION, np.log(focal), np.log(focal / scale)])
    problem = _Problem(skeleton, width, height, skeleton.size * scale, usual)

    some = np.unique(np.linspace(0, len(pixels) - 1, CAMERA_FRAMES).astype(int))
    sample = pixels[some], weights[some]
    trials = []
    for start in ([0, -0.15], [0, 0.35]) if skeleton.movable[YAW] else ([-0.3, 0], [0.3, 0]):
        view = usual + np.pad(start, (0, 2))
        _, poses = problem.refine(view, problem.first_guess(view, *sample), *sample, steps=3)
        view, poses = problem.refine(view, poses, *sample, steps=12, move_camera=True)
        cost = problem.costs(view, poses, *sample)[0].mean() * min(len(some), INDEPENDENT_FRAMES)
        trials.append((cost + problem.view_precision() @ (view - usual) ** 2, view))
    view = min(trials, key=lambda trial: trial[0])[1]

    _, poses = problem.refine(view, problem.first_guess(view, pixels, weights), pixels, weights, steps=7)
    for neighbour in (-1, 1, -1, 1):  # a frame that fits badly tries its neighbour's pose
        costs, _ = problem.costs(view, poses, pixels, weights)
        others = np.clip(np.arange(len(poses)) + neighbour, 0, len(poses) - 1)
        rows = np.flatnonzero(costs > 1.5 * costs[others] + 3)
        if len(rows):
            _, tried = problem.refine(view, poses[others[rows]], pixels[rows], weights[rows], steps=5)
            better = problem.costs(view, tried, pixels[rows], weights[rows])[0] < costs[rows]
            poses[rows[better]] = tried[better]
    return Fit(
        problem.camera(view),
        poses,
        problem.costs(view, poses, pixels, weights)[1],
    )


@cache
def _pose_bank(skeleton: Skeleton) -> tuple[Array, Array]:
    """Random poses and their keypoints, labelled as the network labels them."""
    poses = random_poses(skeleton, 3000, np.random.default_rng(0))
    options = np.array([symmetry.apply(poses) for symmetry in symmetries(skeleton)])
    poses = options[canonical_symmetry(skeleton, skeleton.points(poses)), np.arange(len(poses))]
    return poses, skeleton.points(poses)


def _standardised(pixels: Array) -> Array:
    centred = (pixels - pixels.mean(1, keepdims=True)).reshape(len(pixels), -1)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
