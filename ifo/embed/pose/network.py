"""The keypoint network: a small U-Net from a crop to one heatmap for each keypoint."""

from copy import deepcopy
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from ifo.embed.pose.crops import CROP

STRIDE = 4
CELLS = CROP // STRIDE

Outputs = tuple[Tensor, Tensor, Tensor]


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class KeypointNetwork(nn.Module):
    def __init__(self, keypoints: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(_block(3, 16, 4, 2), _block(16, 32, 4, 2), _block(32, 32))
        self.middle = nn.Sequential(_block(32, 48, stride=2), _block(48, 48))
        self.coarse = nn.Sequential(_block(48, 96, stride=2), _block(96, 96), _block(96, 96))
        self.from_coarse, self.merge_middle = _block(96, 48, 1), _block(48, 48)
        self.from_middle, self.merge_fine = _block(48, 32, 1), _block(32, 32)
        self.keypoint_head = nn.Conv2d(32, 3 * keypoints, 1)
        self.identity_head = nn.Linear(96, 1)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, crops: Tensor) -> Outputs:
        """From uint8 crops [N, CROP, CROP, 3] to three outputs.

        - [N, K, CELLS² + 1] log-probabilities that a keypoint lies in each cell or, last, in none.
        - [N, K, CELLS², 2] where each cell would place it, in crop pixels.
        - [N] the logit that the crop shows this robot and not another.
        """
        fine = self.fine(_normalised(crops))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.merge_middle(middle + functional.interpolate(self.from_coarse(coarse), scale_factor=2))
        fine = self.merge_fine(fine + functional.interpolate(self.from_middle(middle), scale_factor=2))
        maps = self.keypoint_head(fine).flatten(2).unflatten(1, (-1, 3))
        log_probabilities = functional.pad(2 * maps[:, :, 0] - 4, (0, 1)).log_softmax(-1)
        places = cell_centres(crops.device) + STRIDE / 2 * maps[:, :, 1:].transpose(2, 3)
        return log_probabilities, places, self.identity_head(coarse.amax((2, 3)))[:, 0]


def _normalised(crops: Tensor) -> Tensor:
    """[N, 3, CROP, CROP] without its mean colour, at even contrast. It works on whole rows, which vectorise."""
    rows = crops.flatten(2).float()
    means = rows.mean(1).unflatten(1, (CROP, 3)).mean(1)
    centred = rows - means.repeat(1, CROP)[:, None]
    variance = (centred.norm(dim=2).square() / rows.shape[2]).mean(1) + means.var(1, correction=0)
    return (centred / (variance.sqrt() + 20)[:, None, None]).unflatten(2, (CROP, 3)).permute(0, 3, 1, 2)


def for_inference(network: KeypointNetwork) -> KeypointNetwork:
    """A copy with each batch normalisation folded into its convolution."""
    network = deepcopy(network).eval()
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) and isinstance(block[0], nn.Conv2d):
            block[0] = nn.utils.fuse_conv_bn_eval(block[0], block.pop(1))  # type: ignore[arg-type]
    return network


@cache
def cell_centres(device: torch.device) -> Tensor:
    """[CELLS², 2] in crop pixels."""
    with torch.inference_mode(False):  # training may use the cached tensor later
        centres = torch.arange(CELLS, device=device) * STRIDE + (STRIDE - 1) / 2
        return torch.cartesian_prod(centres, centres).flip(1)


@cache
def _neighbourhoods(device: torch.device) -> Tensor:
    """[CELLS², CELLS²] each cell's 3×3."""
    centres = cell_centres(device)
    return ((centres[:, None] - centres).abs().amax(-1) <= STRIDE).float()


def keypoint_loss(log_probabilities: Tensor, places: Tensor, pixels: Tensor) -> tuple[Tensor, Tensor]:
    """Per crop [N]: the cross-entropy against the four cells around each keypoint, and their error in pixels."""
    shares = (1 - (pixels[:, :, None] - cell_centres(pixels.device)).abs() / STRIDE).clamp(min=0).prod(-1)
    targets = torch.cat([shares, 1 - shares.sum(-1, keepdim=True)], dim=-1)
    errors = (shares * (places - pixels[:, :, None]).abs().sum(-1)).sum(-1)
    return -(targets * log_probabilities).sum(-1).mean(-1), errors.mean(-1)


def agreed(first: Outputs, second: Outputs) -> Outputs:
    """One answer from two looks at the same crops: a keypoint is where both would put it."""
    weights = torch.stack([first[0], second[0]])[..., :-1, None].softmax(0)
    places = weights[0] * first[1] + weights[1] * second[1]
    return ((first[0] + second[0]) / 2).log_softmax(-1), places, (first[2] + second[2]) / 2


def flipped_back(outputs: Outputs, namings: Tensor, like: Outputs) -> Outputs:
    """From the answer for flipped crops to one for the crops themselves.

    `namings` [S, K] lists the keypoints that a mirror can turn each into. Each crop takes the one nearest to `like`.
    """
    log_probabilities, places, identity = outputs
    cells = torch.arange(CELLS**2).view(CELLS, CELLS).flip(1).flatten().tolist()
    log_probabilities, places = log_probabilities[..., [*cells, -1]], places[:, :, cells]
    places[..., 0] = CROP - 1 - places[..., 0]
    overlaps = (like[0] / 2).exp() @ (log_probabilities / 2).exp().mT
    chosen = namings[overlaps[:, range(namings.shape[1]), namings].sum(-1).argmax(1)]
    crops = torch.arange(len(chosen), device=chosen.device)[:, None]
    return log_probabilities[crops, chosen], places[crops, chosen], identity


def peaks(log_probabilities: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """The two likeliest places [N, K, 2, 2] for each keypoint, and their probabilities [N, K, 2]."""
    probabilities = log_probabilities[..., :-1].exp()
    near = _neighbourhoods(places.device)
    found, masses = [], []
    for _ in range(2):
        around = probabilities * near[probabilities.argmax(-1)]
        masses.append(around.sum(-1))
        weights = around.square() + 1e-30
        found.append((weights[..., None, :] @ places)[..., 0, :] / weights.sum(-1, keepdim=True))
        probabilities = probabilities - around
    return torch.stack(found, dim=2), torch.stack(masses, dim=2)
