"""What the default network should make of fog that holds little or nothing to recover.

Pictures are pairs x 2 x 3 x H x W.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.core.scattering import unveil
from unhaze.fog.synthetic.blur import box_blur
from unhaze.fog.synthetic.crops import coordinates

# Below this transmission the target fades from the clear scene to the fog itself.
FADE_TRANSMISSION = 0.11
# Sky is dehazed as if its transmission were at least this.
SKY_TRANSMISSION = 0.75


def fade_to_fog(clear: Tensor, hazy: Tensor, transmission: Tensor) -> Tensor:
    return hazy.lerp(clear, ramp(transmission, 0, FADE_TRANSMISSION))


def spare_sky(
    target: Tensor, hazy: Tensor, transmission: Tensor, airlight: Tensor, sky: Tensor
) -> Tensor:
    """`target`, but only lightly dehazed in the sky.

    Rendered sky could be recovered exactly. Real sky, treated alike, comes out blotched and banded.
    """
    gentle = unveil(hazy, transmission.clamp(min=SKY_TRANSMISSION), airlight).clamp(0, 1)
    is_thick = ramp(transmission, SKY_TRANSMISSION + 0.1, SKY_TRANSMISSION - 0.1)
    return target.lerp(gentle, sky * is_thick * ramp(transmission, 0, 0.05))


def blank_sky(hazy: Tensor, clear: Tensor) -> Tensor:
    """From 0 to 1: blank, bright and high in the frame, or next to that and of its colour."""
    grey = hazy.flatten(0, 1).mean(1, keepdim=True)
    cells = F.avg_pool2d(grey, (2, 4))
    detail = (cells - box_blur(cells, 3, 3)).abs()
    height = coordinates(cells.shape[-2:], hazy.device)[1]
    blank = (
        ramp(box_blur(detail, 5, 5), 1.1 / 255, 0.45 / 255)
        * ramp(cells, 0.25, 0.4)
        * ramp(height, 0.7, -0.3)
    )

    share, total = box_blur(box_blur(torch.cat([blank, blank * cells], 1), 9, 9), 5, 5).split(1, 1)
    expanse = box_blur(box_blur(blank, 15, 41), 7, 7)
    small = torch.cat(
        [ramp(share, 0.08, 0.35), total / (share + 1e-5), ramp(expanse, 0.3, 0.95)], 1
    )
    is_near, sky_grey, is_expanse = F.interpolate(small, grey.shape[2:], mode="bilinear").split(
        1, 1
    )
    # Dark foliage in thick fog is blank too. Sparing patches of it would leave blobs of fog.
    is_bright = ramp(clear.flatten(0, 1).amax(1, keepdim=True), 0.35, 0.6)
    is_alike = ramp((grey - sky_grey).abs(), 0.05, 0.015)
    return (is_near * is_alike * is_bright.maximum(is_expanse)).unflatten(0, hazy.shape[:2])


def ramp(values: Tensor, start: float, end: float) -> Tensor:
    """Rises smoothly from 0 at `start` to 1 at `end`, which may be the lower of the two."""
    part = ((values - start) / (end - start)).clamp(0, 1)
    return part * part * (3 - 2 * part)
