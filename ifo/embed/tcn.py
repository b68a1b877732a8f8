"""A time-contrastive network (Sermanet et al. 2018), trained on the user's own clips."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ifo.adam import Adam
from ifo.arrays import Array
from ifo.config import Footage
from ifo.devices import seeded
from ifo.embed.frames import prepared_frames
from ifo.errors import DamagedFileError, FootageError
from ifo.progress import progress
from ifo.sim.viewing import thumbnail
from ifo.storage import cache_folder, read_arrays, write_arrays
from ifo.video.find import Clip

FORMAT = 1
SIZE = 32
MARGIN = 0.2
POSITIVE_SECONDS, NEGATIVE_SECONDS = 0.2, 0.4
STEPS, ANCHORS, RATE = 400, 24, 2e-3
JITTER = 0.05  # in halves of the picture
MOST_FRAMES = 12_000  # held for training: 150 MB

View = tuple[Array, Array]  # seconds [T], thumbnails [T, H, W, 3]


class TimeContrastive(nn.Module):
    """Convolutions, a spatial softmax and a linear layer, to a point on the unit sphere."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, kernel, stride in ((3, 16, 4, 2), (16, 32, 4, 2), (32, 32, 3, 1)):
            layers += [nn.Conv2d(inputs, outputs, kernel, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.maps, self.head = nn.Sequential(*layers[:-1]), nn.Linear(64, SIZE)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.maps(images.permute(0, 3, 1, 2) / 64 - 2)
        places = torch.linspace(-1, 1, maps.shape[-1], device=maps.device)
        points = maps.flatten(2).softmax(-1) @ torch.cartesian_prod(places, places)
        return functional.normalize(self.head(points.flatten(1)))


class TcnFeatures:
    components, precision = SIZE, (0.2, 0.1)

    def __init__(self, path: Path, device: torch.device) -> None:
        self.path, self.device = path, device
        self.fingerprint = path.read_bytes()
        self.network = TimeContrastive()
        self.network.load_state_dict({name: torch.tensor(array) for name, array in read_arrays(path)[0].items()})
        self.network.eval().to(device)

    @torch.inference_mode()
    def __call__(self, images: Array) -> Array:
        batches = torch.from_numpy(images).flatten(0, -4).split(64)
        features = torch.cat([self.network(batch.to(self.device)) for batch in batches])
        return features.cpu().numpy().reshape(*images.shape[:-3], -1)


def tcn_weights(clips: list[Clip], footage: Footage, synchronised: bool, seed: int, device: torch.device) -> Path:
    """The network's file, trained first unless the cache has it."""
    # The one use of names: the user declares that a folder holds views of one take.
    takes = [str(PurePosixPath(clip.name).parent) if synchronised else clip.digest for clip in clips]
    key = repr((FORMAT, STEPS, JITTER, [clip.digest for clip in clips], takes, footage, seed))
    path = cache_folder() / "tcn" / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.safetensors"
    with suppress(OSError, DamagedFileError):
        read_arrays(path)
        return path
    if synchronised and len(set(takes)) == len(takes):
        raise FootageError("--synchronised needs two or more clips of one take in the same folder.")
    grouped: dict[str, list[View]] = {}
    for clip, take in zip(clips, takes, strict=True):
        view = _view(prepared_frames(clip, footage), max(MOST_FRAMES // len(clips), 60))
        if len(view[0]) and np.ptp(view[0]) > 2 * NEGATIVE_SECONDS:
            grouped.setdefault(take, []).append(view)
    if not grouped:
        raise FootageError(f"The tcn encoder needs a clip of more than {2 * NEGATIVE_SECONDS:g} s.")
    with seeded(seed):
        network = train_tcn(list(grouped.values()), np.random.default_rng(seed), device)
    write_arrays(
        path, {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}, {"format": FORMAT}
    )
    return path


def train_tcn(takes: list[list[View]], random: np.random.Generator, device: torch.device) -> TimeContrastive:
    network = TimeContrastive().to(device)
    optimiser = Adam(network.parameters(), RATE)
    with progress("Training the time-contrastive encoder", STEPS, "steps") as bar:
        for step in range(STEPS):
            if step == STEPS * 3 // 4:  # a batch is of one take, so the last steps learn with the moments of all
                network.eval()
            seconds, images = _anchors_and_positives(takes[random.integers(len(takes))], random)
            pictures = _disturbed(torch.as_tensor(images, device=device))
            anchors, positives = network(pictures).chunk(2)
            # Every other anchor that is far enough away in time is a negative.
            far = torch.as_tensor(np.abs(seconds[:, None] - seconds) > NEGATIVE_SECONDS, device=device)
            near = (anchors - positives).square().sum(1, keepdim=True)
            hinges = functional.relu(near - (2 - 2 * anchors @ anchors.T) + MARGIN)
            optimiser.descend((hinges * far).sum() / far.sum().clamp(min=1), 1 - step / STEPS)
            bar.update()
    return network


def _disturbed(images: Tensor) -> Tensor:
    """Shifted, scaled and tinted a little. With so few frames it would otherwise tell moments apart by specks."""
    count, device = len(images), images.device
    warps = torch.eye(2, 3, device=device) + JITTER * torch.randn(count, 2, 3, device=device)
    planes = images.permute(0, 3, 1, 2).float()
    grid = functional.affine_grid(warps, list(planes.shape), align_corners=False)
    warped = functional.grid_sample(planes, grid, padding_mode="border", align_corners=False).permute(0, 2, 3, 1)
    centre = warped.mean((1, 2), keepdim=True)
    contrast = (0.2 * torch.randn(count, 1, 1, 1, device=device)).exp()
    return centre + contrast * (warped - centre) + 6 * torch.randn_like(centre) + 3 * torch.randn_like(warped)


def _anchors_and_positives(views: list[View], random: np.random.Generator) -> View:
    """With one view a positive is a nearby moment, and with more it is the same moment from another camera."""
    order = random.permutation(len(views))
    (seconds, images), (other_seconds, other_images) = views[order[0]], views[order[-1]]
    shared = int(np.searchsorted(seconds, other_seconds[-1], "right"))
    rows = random.integers(max(shared, 1), size=ANCHORS)
    shifts = random.uniform(-POSITIVE_SECONDS, POSITIVE_SECONDS, ANCHORS) * (len(views) == 1)
    moments: Array = seconds[rows] + shifts
    gaps: Array = other_seconds - moments[:, None]
    nearest = np.abs(gaps).argmin(1)
    return seconds[rows], np.concatenate([images[rows], other_images[nearest]])


def _view(frames: Iterable[tuple[float, Array]], most: int) -> View:
    """The clip's first `most` frames."""
    kept = [(seconds, thumbnail(frame)) for _, (seconds, frame) in zip(range(most), frames, strict=False)]
    return np.array([seconds for seconds, _ in kept]), np.array([image for _, image in kept])
