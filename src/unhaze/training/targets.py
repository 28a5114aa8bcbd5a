"""What the default network should make of fog that holds little or nothing to recover."""

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.core.scattering import unveil
from unhaze.training.scenes import coordinates

# Below this transmission the target fades from the clear scene to the fog itself.
FADE_TRANSMISSION = 0.125
# Sky is dehazed as if its transmission were at least this.
SKY_TRANSMISSION = 0.75


def fade_to_fog(clear: Tensor, hazy: Tensor, transmission: Tensor) -> Tensor:
    return hazy.lerp(clear, _ramp(transmission, 0, FADE_TRANSMISSION))


def spare_sky(
    target: Tensor, hazy: Tensor, transmission: Tensor, airlight: Tensor, care: Tensor
) -> Tensor:
    """`target`, but only lightly dehazed where `hazy` looks like sky.

    Rendered sky could be recovered exactly. Real sky, treated alike, comes out blotched and banded.
    """
    gentle = unveil(hazy, transmission.clamp(min=SKY_TRANSMISSION), airlight).clamp(0, 1)
    is_thick = _ramp(transmission, SKY_TRANSMISSION + 0.1, SKY_TRANSMISSION - 0.1) * _ramp(
        transmission, 0, 0.05
    )
    return target.lerp(
        gentle,
        _sky(hazy.flatten(0, 1), target.flatten(0, 1)).view_as(transmission) * is_thick * care,
    )


def _sky(hazy: Tensor, clear: Tensor) -> Tensor:
    """From 0 to 1: blank, bright and high in the frame, or next to that and of its colour."""
    grey = hazy.mean(1, keepdim=True)
    cells = F.avg_pool2d(grey, (2, 4))
    detail = (cells - _blur(cells, 3, 3)).abs()
    height = coordinates(cells.shape[-2:], hazy.device)[1]
    blank = (
        _ramp(_blur(detail, 5, 5), 1.1 / 255, 0.45 / 255)
        * _ramp(cells, 0.25, 0.4)
        * _ramp(height, 0.7, -0.3)
    )

    share, total = _blur(_blur(torch.cat([blank, blank * cells], 1), 9, 9), 5, 5).split(1, 1)
    expanse = _blur(_blur(_blur(blank, 15, 1), 1, 41), 7, 7)
    small = torch.cat(
        [_ramp(share, 0.08, 0.35), total / (share + 1e-5), _ramp(expanse, 0.3, 0.95)], 1
    )
    is_near, sky_grey, is_expanse = F.interpolate(small, hazy.shape[-2:], mode="bilinear").split(
        1, 1
    )
    # Dark foliage in thick fog is blank too. Sparing patches of it would leave blobs of fog.
    is_bright = _ramp(clear.amax(1, keepdim=True), 0.35, 0.6)
    return (
        is_near * _ramp((grey - sky_grey).abs(), 0.05, 0.015) * torch.maximum(is_bright, is_expanse)
    )


def _blur(maps: Tensor, height: int, width: int) -> Tensor:
    return F.avg_pool2d(
        maps, (height, width), 1, (height // 2, width // 2), count_include_pad=False
    )


def _ramp(values: Tensor, start: float, end: float) -> Tensor:
    """Rises smoothly from 0 at `start` to 1 at `end`, which may be the lower of the two."""
    part = ((values - start) / (end - start)).clamp(0, 1)
    return part * part * (3 - 2 * part)
