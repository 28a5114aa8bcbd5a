"""Clear stereo crops with their disparity, ready to be fogged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.fog.synthetic.batch_random import BatchRandom, is_idle


@dataclass(frozen=True)
class Crops:
    views: Tensor  # pairs x 2 x 3 x H x W in [0, 1]
    disparity_px: Tensor  # pairs x 2 x 1 x H x W; zero at infinity
    convergence_px: Tensor  # what a matcher would measure is disparity_px minus this
    off_axis_px: Tensor  # each pixel's distance from the centre of the uncropped frame
    frame_width_px: Tensor
    rig: Tensor  # the fields of a UnitRig, first
    is_photo: Tensor
    regions: Tensor  # like `views`: how likely sky, far terrain and pale ground are


def coordinates(size: Sequence[int], device: torch.device) -> tuple[Tensor, Tensor]:
    """Pixel centres from -1 to 1: a row of x, and a column of y."""
    y, x = ((torch.arange(side, device=device) + 0.5) * 2 / side - 1 for side in size)
    return x, y[:, None]


def sample(planes: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Bilinear samples of pairs x 2 x C x H x W `planes`, at coordinates from -1 to 1."""
    grid = torch.stack(torch.broadcast_tensors(x, y), -1).flatten(0, 2)
    samples = F.grid_sample(
        planes.flatten(0, 1), grid, padding_mode="reflection", align_corners=False
    )
    return samples.unflatten(0, planes.shape[:2])


def add_cutouts(crops: Crops, random: BatchRandom) -> Crops:
    """Stand cut-out shapes in some scenes: sharp edges, at an exactly known depth."""
    has_cutout = random.chance(0.2)
    if is_idle(has_cutout):
        return crops
    size = crops.views.shape[-2:]
    x, y = coordinates(size, random.device)
    shape = (
        random.clouds((3, 9), size)
        + random.clouds((24, 80), size) * random.uniform(0, 0.35)
        + y * random.uniform()
    )
    disparity_px = crops.disparity_px.mean((1, 3, 4), keepdim=True) * random.log_uniform(0.25, 2.5)
    shifted = x + 2 * (disparity_px - crops.convergence_px) / size[1] * random.eye_numbers
    layer = torch.cat([crops.views[:, :1].flip(3, 4), shape], 2).expand(
        -1, random.views, -1, -1, -1
    )
    texture, shape = sample(layer, shifted, y).split([3, 1], 2)
    cover = (
        ((shape - random.uniform(0.3, 1.2)) * 25).clamp(0, 1)
        * (disparity_px > crops.disparity_px)
        * has_cutout
    )
    return replace(
        crops,
        views=crops.views.lerp(texture, cover),
        disparity_px=crops.disparity_px.lerp(disparity_px, cover),
        regions=crops.regions * (1 - cover),
    )
