"""The full-size pass in torch, so that a loss sees what a user would."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.auto import noise
from unhaze.auto.network.stages import NetworkOutput
from unhaze.core.scattering import LEAST_TRANSMISSION, pixel_transmission, unveil
from unhaze.core.tone import unclipped


class Restoration(NamedTuple):
    clear: Tensor
    applied: Tensor  # the transmission that each channel was divided by
    airlight: Tensor
    overshoot: Tensor  # how far past its limits each value would have gone


def some_rows(views: Tensor) -> Tensor:
    """One row in four gives nearly the same gradient for far less work."""
    fourths = torch.arange(0, views.shape[2], 4, device=views.device)
    return fourths + torch.randint_like(fourths, 4)


def restore(output: NetworkOutput, views: Tensor, rows: Tensor | None = None) -> Restoration:
    """The dehazed views, or only their `rows`."""
    height, width = views.shape[-2:]
    rows = torch.arange(height, device=views.device) if rows is None else rows

    def enlarged(maps: Tensor) -> Tensor:
        cells = torch.eye(maps.shape[2], device=maps.device)[None]
        down = F.interpolate(cells, height, mode="linear")[0].T[rows]
        across = F.interpolate((down @ maps).flatten(1, 2), width, mode="linear")
        return across.unflatten(1, (-1, len(rows)))

    hazy, grain = views.index_select(2, rows), _noise(views, rows)
    quiet, airlight = hazy - grain, enlarged(output.local_airlight)
    level, *slopes, curve = enlarged(output.planes[:, :5]).split(1, 1)
    free = pixel_transmission(level, slopes, quiet.split(1, 1)) + curve * quiet
    applied = _leaky(free, free.clamp(LEAST_TRANSMISSION, 1), 0.05)
    unveiled = unveil(quiet, applied, airlight) + grain * applied.detach()
    clear = _leaky(unveiled, unclipped(unveiled.detach(), hazy), 1)
    return Restoration(clear, applied, airlight, (unveiled - clear.detach()).abs())


def _leaky(free: Tensor, bounded: Tensor, leak: float) -> Tensor:
    """Some gradient passes the bounds, so that a pixel beyond them can come back."""
    beyond = free - bounded
    return bounded + leak * (beyond - beyond.detach())


def _noise(views: Tensor, rows: Tensor) -> Tensor:
    fine, squares = (_box_mean(each, rows, noise.FINE_PX) for each in (views, views * views))
    variance = (squares - fine * fine).mean(1, keepdim=True).clamp(min=0)
    detail, middle = (
        noise.split_colour(*band.split(1, 1))
        for band in (
            views.index_select(2, rows) - fine,
            fine - _box_mean(views, rows, noise.WIDE_PX),
        )
    )
    ordered = F.avg_pool2d(variance[..., ::3], (1, 9)).flatten(1).sort().values
    grain = ordered[:, int(noise.NOISE_QUANTILE * ordered.shape[1])].view(-1, 1, 1, 1)
    grain = grain.clamp(max=noise.MOST_GRAIN)
    return torch.cat(noise.noise_in(detail, middle, variance, grain, grain * noise.BLOTCH_SHARE), 1)


def _box_mean(views: Tensor, rows: Tensor, side: int) -> Tensor:
    """At `rows`, with the border repeated."""
    reach, (height, width) = side // 2, views.shape[2:]
    down = views.index_select(2, rows).clone()
    for step in (*range(-reach, 0), *range(1, reach + 1)):
        down += views.index_select(2, (rows + step).clamp(0, height - 1))
    padded = F.pad(down, (reach, reach, 0, 0), mode="replicate")
    total = padded[..., :width].clone()
    for start in range(1, side):
        total += padded[..., start : start + width]
    return total / side**2
