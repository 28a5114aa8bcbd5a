"""What the default network is trained to do under rendered fog, which has a truth."""

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.auto.network.cues import CELL
from unhaze.auto.network.stages import NetworkOutput
from unhaze.auto.restore import restore, some_rows
from unhaze.core.tone import GLOOMY, lift_between, lifted
from unhaze.fog.synthetic.batches import Batch


def auto_loss(output: NetworkOutput, batch: Batch, *, in_twos: bool = True) -> Tensor:
    """Without `in_twos`, the batch is of single views that have nothing to do with each other."""
    rows = some_rows(batch.hazy)
    hazy, target, through, sky = (
        maps.index_select(2, rows)
        for maps in (batch.hazy, batch.target, batch.transmission, batch.sky)
    )
    restored, applied, *_ = restore(output, batch.hazy, rows)
    # The finish brightens a gloomy result, and its errors with it.
    before, after = (views[..., ::8].mean(1).flatten(1).sort().values for views in (hazy, target))
    middle = before.shape[1] // 2
    lift = lift_between(after[:, middle], before[:, middle].clamp(max=GLOOMY)).view(-1, 1, 1, 1)
    shown, wanted = lifted(restored, lift), lifted(target, lift)
    error = 2 * F.huber_loss(shown, wanted, reduction="none", delta=0.2).mean((1, 2, 3))
    airlight_error = (output.airlight - batch.airlight).abs()
    if in_twos:
        # The two slots of a single view hold one picture at two resolutions, and should agree.
        is_single = ~_is_paired(batch)
        misses = F.avg_pool2d(restored - target, (2, 8))
        error = error + 6 * (_between_slots(misses).square() * is_single).mean((1, 2, 3))
        airlight_error = airlight_error + 2 * _between_slots(output.airlight).abs() * is_single
    # The logarithm makes this the mean of each view's PSNR: thin haze counts as much as thick.
    picture = (error + 3e-4).log().mean() / 2
    # Amplifying opaque fog or sky brings out noise and banding, which small views hardly show.
    applied = applied.mean(1, keepdim=True)
    # A rim along the skyline is too thin to count in the picture's error, but the eye finds it.
    change = restored - hazy
    opened = (F.relu(0.7 - applied) + 6 * change.abs().mean(1, keepdim=True)) * (through < 0.025)
    # But opaque smoke must not be given up on: at a transmission of 1, no airlight has any effect.
    given_up = F.relu(applied - 0.4) * (through < 0.15)
    opaque = torch.where(batch.is_smoke, given_up, opened).mean()
    change, sky = change[..., ::2], sky[..., ::2]
    grain = (change.diff().abs().clamp(max=0.03) * sky[..., 1:] * sky[..., :-1]).mean()

    is_hazy = (batch.transmission.amin((1, 2, 3), keepdim=True) < 1).float()
    haze = F.binary_cross_entropy_with_logits(output.haze_logit, is_hazy)
    smoke = F.binary_cross_entropy_with_logits(output.smoke_logit, batch.is_smoke.float())
    airlight = (airlight_error * is_hazy).mean()
    transmission = sum(
        (maps - _shrink_like(batch.transmission, maps)).abs().mean()
        for maps in (output.planes[:, 5:], output.early_transmissions)
    )
    return (
        picture
        + 2 * opaque
        + 45 * grain
        + 0.3 * (haze + smoke)
        + 2 * airlight
        + 2 * transmission
        + (0.4 * _matching_loss(output, batch) if in_twos else 0)
    )


def _matching_loss(output: NetworkOutput, batch: Batch) -> Tensor:
    offset_px = _shrink_like(batch.offset_px, output.offsets_px)
    is_visible = _shrink_like(batch.transmission, offset_px) > 0.04
    weight = is_visible * _is_paired(batch)
    regression = ((output.offsets_px - offset_px).abs() * 3).log1p().mean(1, keepdim=True)

    logits = output.match_logits[:, ::2]
    columns = torch.arange(logits.shape[-1], device=offset_px.device)
    match = (columns[::2] + F.avg_pool2d(offset_px, (2, 1), (4, 1))[:, 0] / CELL[1])[..., None]
    wanted = F.relu(1 - (columns - match).abs())
    attention = -(wanted * logits.log_softmax(-1)).sum(-1)[:, None]
    return (regression * weight).mean() + (attention * weight[:, :, ::4]).mean() / 2


def _is_paired(batch: Batch) -> Tensor:
    order = torch.arange(len(batch.partner), device=batch.partner.device)
    return (batch.partner != order).view(-1, 1, 1, 1)


def _between_slots(values: Tensor) -> Tensor:
    return values - values.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)


def _shrink_like(maps: Tensor, other: Tensor) -> Tensor:
    return F.avg_pool2d(maps, (maps.shape[2] // other.shape[2], maps.shape[3] // other.shape[3]))
