"""Fog for a batch of clear crops: BidNet's own, or as varied as real haze and cameras are."""

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.fog.render import ray_distance_m, relative_depth, render, transmission_through
from unhaze.nn.losses import Batch
from unhaze.training.blocks import BlockTransform
from unhaze.training.dice import Dice
from unhaze.training.scenes import Crops, coordinates, eye_numbers
from unhaze.training.targets import fade_to_fog, spare_sky

CLEAR_SHARE = 0.13
SINGLE_VIEW_SHARE = 0.35


def paper_fog(crops: Crops, dice: Dice) -> Batch:
    """Beta of 0.005, 0.01 or 0.02 a metre and a grey airlight, blended on encoded values."""
    beta = 0.005 * 2 ** dice.uniform(0, 3).floor()
    focal, baseline_m, offset = crops.rig
    distance_m = ray_distance_m(
        crops.disparity_px + offset * crops.frame_width_px,
        crops.off_axis_px,
        focal_px=focal * crops.frame_width_px,
        baseline_m=baseline_m,
    )
    transmission, airlight = transmission_through(beta * distance_m), dice.uniform(0.7, 1)
    hazy = _quantise(render(crops.views, transmission, airlight))
    return _flatten(
        hazy, crops.views, transmission, airlight, crops.disparity_px, single=dice.chance(0)
    )


def varied_fog(crops: Crops, dice: Dice, jpeg: BlockTransform) -> Batch:
    is_grey, is_relative = dice.chance(0.05), dice.chance(0.4)
    clear = _vary_look(crops.views, dice)
    is_single = dice.chance(SINGLE_VIEW_SHARE)
    depth = _optical_depth(crops, dice, is_relative)
    # A ridge has no disparity to match, so only single views get one.
    depth = torch.where(is_single & dice.chance(0.4), _behind_a_ridge(depth, dice), depth)
    transmission = transmission_through(depth * dice.chance(1 - CLEAR_SHARE))

    airlight, illumination = _light(dice)
    brightest = clear.amax((1, 3, 4), keepdim=True).clamp(min=0.5)
    is_brightest = is_relative & dice.chance(0.5)
    airlight = torch.where(is_brightest, brightest, airlight)
    clear = (clear * torch.where(is_brightest, 1, illumination)).clamp(max=1)
    clear, airlight = (
        torch.where(is_grey, colour.mean(2, keepdim=True), colour) for colour in (clear, airlight)
    )

    is_natural = dice.chance(0.6) & ~is_brightest
    local_airlight = (airlight * _glow(dice, clear.shape[-2:], is_grey) ** is_natural).clamp(max=1)
    # Fine haze scatters blue more than red.
    blue_excess = dice.uniform(0, 0.45) * (dice.chance(0.45) & is_natural & ~is_grey)
    by_channel = transmission ** (1 - blue_excess * _red_to_blue(dice))
    gamma = torch.where(dice.chance(0.45) & ~is_brightest, dice.uniform(1.5, 2.4), 1)
    hazy = render(clear, by_channel, local_airlight, gamma=gamma)

    # One view cannot tell a blank wall from the sky. A pair can, unless its light is uneven.
    care = torch.where(is_single, 1, 0.7 * is_natural)
    target = spare_sky(
        fade_to_fog(clear, hazy, transmission), hazy, transmission, local_airlight, care
    )
    eye_gain = 1 + dice.normal(0.025, views=2) * dice.chance(0.25)
    hazy, target = _camera(hazy * eye_gain, dice, jpeg, is_grey), target * eye_gain

    maps = [hazy, target, transmission, crops.disparity_px - crops.convergence_px]
    is_doubled, is_swapped = dice.chance(0.04) | is_single, dice.chance(0.03)
    source = (eye_numbers(dice.device) ^ is_swapped) * ~is_doubled
    rows = torch.arange(dice.pairs, device=dice.device)[:, None]
    hazy, target, transmission, disparity_px = (values[rows, source.view(-1, 2)] for values in maps)
    disparity_px = disparity_px * (1 - 2 * is_swapped.float()) * ~is_doubled

    # A single view's second slot holds it again, as a smaller copy with no lamp would look.
    # The loss asks for the same answer to both.
    is_copy = is_single & (eye_numbers(dice.device) == 1)
    softness_px = dice.uniform(0.3, 1.7)
    down, across = (
        _blur_matrix(side, softness_px * share)
        for side, share in zip(hazy.shape[-2:], (0.5, 1), strict=True)
    )
    lamp = _lamp(dice, hazy.shape[-2:]) * ~is_copy
    hazy, target = (
        (torch.where(is_copy, down @ views[:, 1:] @ across.mT, views) + lamp).clamp(max=1)
        for views in (hazy, target)
    )
    return _flatten(hazy, target, transmission, airlight, disparity_px, single=is_single)


def _optical_depth(crops: Crops, dice: Dice, is_relative: Tensor) -> Tensor:
    disparity_px = crops.disparity_px
    ordered = disparity_px[..., ::8, ::8].flatten(1).sort().values[:, None, None, None]
    low, high = (
        ordered.narrow(-1, index, 1)
        for index in (ordered.shape[-1] // 100, -1 - ordered.shape[-1] // 100)
    )
    relative = relative_depth(
        (disparity_px - low) / (high - low + 0.01), far_over_near=dice.log_uniform(3, 22)
    )

    typical_px = ordered.mean(-1, keepdim=True) + 0.05
    nearer_px = typical_px * dice.log_uniform(0.02, 0.6) * dice.chance(0.3)
    focal_px = crops.frame_width_px * dice.log_uniform(0.5, 1.5)
    # This baseline puts the typical point at distance 1, so that density is its optical depth.
    metric = ray_distance_m(
        disparity_px + nearer_px,
        crops.off_axis_px,
        focal_px=focal_px,
        baseline_m=(typical_px + nearer_px) / focal_px,
    )
    depth = torch.where(
        is_relative, relative * dice.uniform(0.4, 2.9), metric * dice.log_uniform(0.045, 1)
    )

    is_even = dice.chance(0.16)
    foreground = torch.where(
        is_even, dice.log_uniform(0.15, 1.7), dice.log_uniform(0.03, 0.8) * dice.chance(0.35)
    )
    depth = depth * torch.where(is_even, dice.uniform(0, 0.4), 1) + foreground

    size = depth.shape[-2:]
    drifts = dice.clouds((4, 5), size) * dice.uniform(0, 0.3) * dice.chance(0.45)
    wisps = (dice.clouds((5, 6), size) + dice.clouds((12, 16), size) * 0.35) * dice.uniform(
        0.3, 0.7
    )
    return depth * (drifts + wisps * (is_even & dice.chance(0.35))).exp()


def _behind_a_ridge(depth: Tensor, dice: Dice) -> Tensor:
    """A sudden step in the haze across the frame, as from one hill to the next."""
    x, y = coordinates(depth.shape[-2:], dice.device)
    skyline = dice.clouds((1, 12), (1, len(x))) * dice.log_uniform(0.003, 0.15)
    tilt = dice.normal(1) * dice.log_uniform(0.02, 4)
    is_behind = y + x * tilt < skyline + dice.uniform(-0.4, 0.6)
    return depth * dice.uniform(0.2, 0.8) + is_behind * dice.uniform(0.25, 1.2)


def _light(dice: Dice) -> tuple[Tensor, Tensor]:
    """The airlight, and the factor by which the same light dims and tints the scene."""
    level = torch.where(dice.chance(0.8), dice.uniform(0.62, 1), dice.uniform(0.3, 0.68))
    tint = _red_to_blue(dice) * (dice.normal(0.05) - 0.015) + dice.normal(0.012, channels=3)
    tint = (tint * dice.chance(0.6) * (1 + 1.5 * dice.chance(0.2))).exp()
    # Distant hills are veiled in the blue of the sky, while the sun still lights them white.
    skylight = (-_red_to_blue(dice) * dice.uniform(0.05, 0.22) * dice.chance(0.3)).exp()
    dimming = (level / 0.65).clamp(max=1) ** dice.uniform(0.3, 1)
    return (level * tint * skylight / skylight.amax(2, keepdim=True).sqrt()).clamp(
        max=1
    ), dimming * tint ** dice.uniform(0, 0.8)


def _red_to_blue(dice: Dice) -> Tensor:
    return torch.linspace(1, -1, 3, device=dice.device).view(3, 1, 1)


def _glow(dice: Dice, size: tuple[int, ...], is_grey: Tensor) -> Tensor:
    """How the airlight varies over the frame.

    A real sky is never one colour. Without this, the network takes every gradient in the sky
    for a scene to recover.
    """
    x, y = coordinates(size, dice.device)
    drift = dice.clouds((3, 4), size) + dice.clouds((8, 10), size) * dice.uniform(0, 0.4)
    brightness = drift + y * dice.normal(1.5) - (x * x + y * y - 0.6) * dice.uniform(0, 1.5)
    hue = brightness * dice.normal(0.15, channels=3) + (
        dice.clouds((4, 5), size) + y
    ) * dice.normal(0.1, channels=3)
    return ((brightness + hue * ~is_grey) * dice.log_uniform(0.01, 0.1)).exp()


def _blur_matrix(side: int, deviation_px: Tensor) -> Tensor:
    positions = torch.arange(side, device=deviation_px.device)
    return (-0.5 * ((positions[:, None] - positions) / deviation_px) ** 2).softmax(-1)


def _lamp(dice: Dice, size: tuple[int, ...]) -> Tensor:
    """Now and then a blown highlight, which must not be taken for the colour of the haze."""
    x, y = coordinates(size, dice.device)
    reach = torch.hypot(
        x - dice.uniform(-1, 1), (y - dice.uniform(-1, 1)) * dice.log_uniform(0.3, 1.5)
    )
    edge = (1 - reach / dice.log_uniform(0.02, 0.16)) * dice.log_uniform(2, 40)
    return edge.clamp(0, 1) * dice.chance(0.2)


def _vary_look(views: Tensor, dice: Dice) -> Tensor:
    """Other cameras and other days: sharpness, black level, tone, saturation and colour."""
    soft = F.avg_pool2d(views.flatten(0, 1), 3, 1, 1, count_include_pad=False).view_as(views)
    views = views.lerp(soft, dice.uniform(-1.2, 0.5) * dice.chance(0.6))
    black = (
        soft.amin((1, 2, 3, 4), keepdim=True).clamp(max=0.25)
        * dice.uniform(0.6, 1.1)
        * dice.chance(0.7)
    )
    views = torch.where(dice.chance(0.12), views.flip(2), views)
    views = views.lerp(views.mean(2, keepdim=True), dice.normal(0.2))
    gain = (dice.normal(0.12) + dice.normal(0.03, channels=3) + 0.03).exp()
    return ((views - black) * (gain / (1 - black))).clamp(0, 1) ** dice.normal(0.15).exp()


def _camera(views: Tensor, dice: Dice, jpeg: BlockTransform, is_grey: Tensor) -> Tensor:
    noise = torch.randn_like(views)
    views = views + torch.where(is_grey, noise[:, :, :1], noise) * (
        dice.log_uniform(0.2, 2) / 255 * dice.chance(0.6)
    )
    step = dice.log_uniform(1.5, 12)[..., None] / 255
    coded = jpeg.inverse((jpeg(views) / step).round() * step)
    return _quantise(torch.where(dice.chance(0.33), coded, views))


def _quantise(views: Tensor) -> Tensor:
    return (views.clamp(0, 1) * 255).round() / 255


def _flatten(
    hazy: Tensor,
    target: Tensor,
    transmission: Tensor,
    airlight: Tensor,
    disparity_px: Tensor,
    *,
    single: Tensor,
) -> Batch:
    """From pairs to the flat list of views that networks take."""
    order = torch.arange(2 * len(hazy), device=hazy.device)
    partner = torch.where(single.view(-1, 1).expand(-1, 2).flatten(), order, order ^ 1)
    airlight = airlight.expand(-1, 2, 3, 1, 1)
    hazy, target, transmission, airlight, disparity_px = (
        values.flatten(0, 1) for values in (hazy, target, transmission, airlight, disparity_px)
    )
    offset_px = disparity_px * (order - partner).view(-1, 1, 1, 1)
    return Batch(hazy, partner, target, transmission, airlight, offset_px)
