"""What the default network is shown: the quantities that haze is read from, scaled to about 1."""

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.auto.network import parallax

# Working pixels a cell of the finest feature map.
CELL = (2, 4)


def read_cues(views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Mean colour and haze cues a cell, and a texture to match on that fog does not fade."""
    by_cell = views.unflatten(2, (-1, CELL[0]))
    grey = by_cell.mean(1, keepdim=True).mean(3)
    padded = F.pad(grey, (4, 4, 0, 0), mode="replicate")
    detail = F.avg_pool2d(padded[..., 3:-3], (1, 3), 1) - F.avg_pool2d(padded, (1, 9), 1)
    contrast = F.avg_pool2d(detail.abs(), (1, CELL[1]))
    scale = F.interpolate(
        parallax.local_mean(contrast) + 0.002, scale_factor=(1, CELL[1]), mode="bilinear"
    )
    darkest = -F.max_pool2d(-by_cell.amin(1, keepdim=True).amin(3), (1, CELL[1]))
    brightest = F.max_pool2d(by_cell.amax(1, keepdim=True).amax(3), (1, CELL[1]))
    cues = [
        darkest * 4 - 2,
        brightest * 4 - 2,
        (darkest + 0.02).log() + 1,
        (contrast + 0.001).log() + 5,
    ]
    return F.avg_pool2d(views, CELL), torch.cat(cues, 1), detail / scale


def squash(disparity_px: Tensor) -> Tensor:
    """Spreads out the small disparities, where fog changes fastest."""
    return disparity_px / (disparity_px.abs() + 6) * 3


def blackness(gap: Tensor, transmission: Tensor) -> Tensor:
    """Positive where a value, `gap` of the airlight below it, would be dehazed past black."""
    return (gap / transmission.clamp(min=0.05)).clamp(-1, 2) * 4 - 3


def cues_after_dehazing(transmission: Tensor, airlight: Tensor, cues: Tensor) -> Tensor:
    """The cues as they would be after dehazing, which show where an estimate is wrong."""
    transmission = F.interpolate(transmission, scale_factor=2, mode="bilinear").clamp(min=0.05)
    extremes, _, contrast = cues.split([2, 1, 1], 1)
    gaps = 1 - (extremes + 2) / (4 * airlight.mean(1, keepdim=True).clamp(min=0.1))
    depth = -transmission.log()
    return torch.cat([blackness(gaps, transmission), contrast + depth, depth], 1)
