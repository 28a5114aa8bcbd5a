"""From clear crops to a foggy batch: in BidNet's own fog, or in all weathers."""

from functools import partial

import torch
from torch import Tensor

from unhaze.fog.render import ray_distance_m, render, transmission_through
from unhaze.nn.losses import Batch
from unhaze.training import camera
from unhaze.training.blocks import BlockTransform
from unhaze.training.dice import Dice, is_idle, where_needed
from unhaze.training.scenes import Crops
from unhaze.training.smooth import gaussian_blur
from unhaze.training.targets import blank_sky, fade_to_fog, spare_sky
from unhaze.training.weather import Weather

# Of real pairs and of photographs, the share whose two slots hold a single view and a copy of it.
COPIED_SHARES = 0.12, 0.6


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
    hazy = camera.quantise(render(crops.views, transmission, airlight))
    maps = [hazy, crops.views, transmission, torch.zeros_like(transmission), crops.disparity_px]
    return _flatten(maps, airlight, is_single=dice.chance(0), is_smoke=dice.chance(0))


def varied_fog(crops: Crops, dice: Dice, jpeg: BlockTransform) -> Batch:
    is_copied = dice.uniform() < torch.where(crops.is_photo, *COPIED_SHARES[::-1])
    is_single = is_copied | (dice.views == 1)
    weather, is_grey = Weather(crops, dice, is_single), dice.chance(0.04)
    clear = camera.vary_look(crops.views, dice)
    depth = weather.optical_depth()
    transmission, light = transmission_through(depth), weather.light(clear, depth)

    clear = (clear * light.illumination).clamp(max=1)
    local_airlight = (light.airlight * light.glow).clamp(max=1)
    by_channel = transmission_through(weather.by_channel(depth))
    gamma = weather.gamma()
    hazy = render(
        clear * light.shade, by_channel, local_airlight, gamma=1 if is_idle(gamma != 1) else gamma
    )
    # Smoke hides things that are close by, so no patch of it is left in as distant fog is.
    target = where_needed(
        ~weather.kind["smoke"], partial(fade_to_fog, clear, hazy, transmission), clear
    )

    sky = blank_sky(hazy, target) * ~weather.kind["smoke"]
    # One view cannot tell a blank wall from the sky. A pair can, unless its light is uneven.
    care = torch.where(is_single, 1, 0.6 * weather.is_real) * ~weather.kind["veil"]
    spared = partial(spare_sky, target, hazy, transmission, local_airlight, sky * care)
    target = where_needed(care > 0, spared, target)

    # If grey fog were always recorded as grey, a camera's slight cast would be amplified.
    cast = 1 + dice.normal(0.022, channels=3) * (dice.chance(0.4) & ~weather.is_real)
    gain = cast * (1 + dice.normal(0.025, views=dice.views) * dice.chance(0.2))
    hazy, target, airlight = (
        where_needed(is_grey, partial(_grey, colour), colour)
        for colour in (hazy * gain, target * gain, light.airlight * cast)
    )
    is_noisy = torch.where(weather.is_real, dice.chance(0.75), dice.chance(0.2))
    hazy = camera.record(hazy, dice, jpeg, is_grey=is_grey, is_noisy=is_noisy)

    maps = [hazy, target, transmission, sky, crops.disparity_px - crops.convergence_px]
    if dice.views == 2:
        maps = _as_given(maps, dice, is_single)
    maps[:2] = _with_soft_copies(maps[:2], dice, is_single)
    return _flatten(maps, airlight, is_single=is_single, is_smoke=weather.kind["smoke"])


def _grey(colour: Tensor) -> Tensor:
    return colour.mean(2, keepdim=True).expand_as(colour)


def _as_given(maps: list[Tensor], dice: Dice, is_single: Tensor) -> list[Tensor]:
    """Users swap the eyes, or give one of them twice. The last map is the disparity."""
    is_doubled, is_swapped = dice.chance(0.03) | is_single, dice.chance(0.03)
    source = (dice.eye_numbers ^ is_swapped) * ~is_doubled
    firsts = 2 * torch.arange(dice.pairs, device=dice.device)[:, None]
    chosen = (firsts + source.view(-1, 2)).flatten()
    *others, disparity_px = (
        values.flatten(0, 1).index_select(0, chosen).view(values.shape) for values in maps
    )
    return [*others, disparity_px * (1 - 2 * is_swapped.float()) * ~is_doubled]


def _with_soft_copies(pictures: list[Tensor], dice: Dice, is_single: Tensor) -> list[Tensor]:
    """A single view's second slot holds it again, as a smaller copy with no lamp would look.

    The loss asks for the same answer to both. Where there is one slot, it holds either.
    """
    has_copy = is_single if dice.views == 2 else dice.chance(0.25)
    is_copy = has_copy & (dice.eye_numbers == dice.views - 1)
    softness_px = dice.uniform(0.3, 1.7)
    nothing = torch.zeros_like(softness_px)
    lamp = partial(camera.lamp, dice, pictures[0].shape[-2:])
    glare = where_needed(dice.chance(0.15), lamp, nothing) * ~is_copy

    def with_copy(views: Tensor) -> Tensor:
        return torch.cat(
            [views[:, :-1], gaussian_blur(views[:, -1:], softness_px / 2, softness_px)], 1
        )

    return [
        (where_needed(has_copy, partial(with_copy, views), views) + glare).clamp(max=1)
        for views in pictures
    ]


def _flatten(maps: list[Tensor], airlight: Tensor, *, is_single: Tensor, is_smoke: Tensor) -> Batch:
    """From pairs to the flat list of views that networks take."""
    hazy, target, transmission, sky, disparity_px = (values.flatten(0, 1) for values in maps)
    order = torch.arange(len(hazy), device=hazy.device)
    views = maps[0].shape[1]
    airlight, is_single, is_smoke = (
        values.expand(-1, views, -1, 1, 1).flatten(0, 1)
        for values in (airlight, is_single, is_smoke)
    )
    partner = torch.where(is_single.flatten(), order, order ^ 1)
    airlight = airlight.expand(-1, 3, 1, 1)
    offset_px = disparity_px * (order - partner).view(-1, 1, 1, 1)
    return Batch(hazy, partner, target, transmission, airlight, offset_px, sky, is_smoke)
