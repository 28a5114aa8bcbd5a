"""What the default network is trained to do on photographs of real haze, which have no truth.

Region labels are coarse, so they say only where a loss applies. Rendered fog teaches edges.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.auto.network.stages import NetworkOutput
from unhaze.auto.restore import restore, some_rows
from unhaze.fog.synthetic.targets import ramp

# Of the sampled rows, and of the columns: about a twentieth of the frame each way.
_PATCH = (3, 16)


class RealHaze(NamedTuple):
    hazy: Tensor
    regions: Tensor  # sky, far terrain and pale ground
    is_fog: Tensor  # or else only distant things are hazy
    tint: Tensor  # what `hazy` has been multiplied by, to pass for dust or lamplight


def real_haze_loss(output: NetworkOutput, photos: RealHaze) -> Tensor:
    rows = some_rows(photos.hazy)
    hazy, regions = (maps.index_select(2, rows) for maps in (photos.hazy, photos.regions))
    clear, applied, airlight, overshoot = restore(output, photos.hazy, rows)
    hazy, clear, airlight = (colours / photos.tint for colours in (hazy, clear, airlight))
    change, is_fog = clear - hazy, photos.is_fog.float()
    sky, far, pale = F.avg_pool2d(regions, _PATCH).split(1, 1)
    land = ramp(sky, 0.25, 0.02)
    far, near = land * ramp(far, 0.3, 0.7), land * ramp(far + pale, 0.6, 0.2)

    # Haze is taken off until the darkest things are nearly black, as far as detail can bear it.
    veil, light = _veil(hazy), F.avg_pool2d(airlight.detach().mean(1, keepdim=True), _PATCH)
    depth = (light - veil).clamp(min=0.08)
    detail = F.avg_pool2d((hazy[:, 1:2] - hazy[:, 1:2].roll(3, 3)).abs(), _PATCH)
    least = 0.65 - (0.27 + 0.18 * is_fog) * ramp(detail, 0.7 / 255, 3.5 / 255)
    wanted_veil = torch.minimum(veil, 0.04 + veil * (0.3 - 0.1 * is_fog + 0.25 * near))
    wanted = (depth / (depth + veil - wanted_veil)).maximum(least)
    wanted_veil = veil + depth - depth / wanted
    excess = F.avg_pool2d(applied.mean(1, keepdim=True), _PATCH).log() - wanted.log()
    is_hazy = far + near * (0.08 + 0.4 * is_fog)
    left = is_hazy * (F.relu(excess).square() + 3 * F.relu(_veil(clear) - wanted_veil))
    overdone = F.relu(-excess - 0.15 - 0.5 * is_fog).square()

    # Sky stays as it is, up to the skyline, and so do near things in front of distant haze.
    is_sky = (-F.max_pool2d(-regions[:, :1], (1, 7), 1, (0, 3)) > 0.9).float()
    grain = change.diff().abs().clamp(max=0.03) * is_sky[..., 1:]
    is_apart = (1 - F.max_pool2d(far, 3, 1, 1)) * (1 - is_fog)
    moved = F.avg_pool2d(change.abs().mean(1, keepdim=True), _PATCH)

    # A trace of haze says nothing of whether a picture should be left alone.
    is_plain = (
        ramp((far * (veil - wanted_veil)).mean((2, 3), keepdim=True), 0.004, 0.016)
        .maximum(is_fog)
        .detach()
    )

    return (
        left.mean()
        + overdone.mean()
        + 8 * (change.abs() * is_sky).mean()
        + 40 * grain.mean()
        + 1.5 * (moved * is_apart).mean()
        + 4 * overshoot.mean()
        + 4 * _casts(F.avg_pool2d(hazy, _PATCH), F.avg_pool2d(clear, _PATCH), far, is_fog)
        + 0.1 * (F.softplus(2 - output.haze_logit) * is_plain).mean()
        + 0.1 * F.softplus(output.smoke_logit).mean()
    )


def clear_loss(output: NetworkOutput, views: Tensor) -> Tensor:
    """A clear photograph is judged clear, and left alone even if it is not so judged."""
    rows = some_rows(views)
    change = restore(output, views, rows).clear - views.index_select(2, rows)
    return 0.2 * F.softplus(output.haze_logit + 1).mean() + 2 * change.abs().mean()


def _veil(views: Tensor) -> Tensor:
    """The dark channel of each patch. Blue counts too, as distant haze is blue."""
    return -F.max_pool2d(-(0.6 * views.amin(1, keepdim=True) + 0.4 * views[:, 2:]), _PATCH)


def _casts(hazy: Tensor, clear: Tensor, far: Tensor, is_fog: Tensor) -> Tensor:
    """Fog must not tint the frame, nothing may turn purple or green, nor far terrain stay blue."""

    def tint(colours: Tensor) -> Tensor:
        mean = colours.mean((2, 3), keepdim=True)
        return ((mean - mean.mean(1, keepdim=True)).square().sum(1, keepdim=True) + 1e-6).sqrt()

    def purple(colours: Tensor) -> Tensor:
        return F.relu(colours[:, ::2].amin(1, keepdim=True) - colours[:, 1:2])

    def green(colours: Tensor) -> Tensor:
        return F.relu(colours[:, 1:2] - colours[:, :1])

    blue, was_blue = (c[:, 2:] - c[:, :2].mean(1, keepdim=True) for c in (clear, hazy))
    return (
        (F.relu(tint(clear) - tint(hazy) - 0.015) * is_fog).mean()
        + F.relu(purple(clear) - purple(hazy) - 0.004).mean()
        + (F.relu(green(clear) - 1.2 * green(hazy) - 0.015) * (far + is_fog * 0.3)).mean()
        + 0.6 * (F.relu(blue - 0.75 * F.relu(was_blue) - 0.02) * far).mean()
        + 0.6 * (F.relu(-blue - 1.5 * F.relu(-was_blue) - 0.035) * far).mean()
    )
