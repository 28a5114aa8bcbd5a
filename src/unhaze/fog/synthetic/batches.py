"""From clear crops to a foggy batch: in BidNet's own fog, or in all weathers."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from unhaze.fog.render import ray_distance_m, render, transmission_through
from unhaze.fog.synthetic import camera
from unhaze.fog.synthetic.batch_random import BatchRandom, is_idle, where_needed
from unhaze.fog.synthetic.blur import gaussian_blur
from unhaze.fog.synthetic.crops import Crops
from unhaze.fog.synthetic.jpeg import BlockTransform
from unhaze.fog.synthetic.targets import blank_sky, fade_to_fog, spare_sky
from unhaze.fog.synthetic.weather import RandomWeather

# Of real pairs and of photographs, the share whose two slots hold a single view and a copy of it.
COPIED_SHARES = 0.12, 0.6


class Batch(NamedTuple):
    """A flat list of N views, left and right in turn."""

    hazy: Tensor
    partner: Tensor
    target: Tensor
    transmission: Tensor
    airlight: Tensor
    offset_px: Tensor
    sky: Tensor
    is_smoke: Tensor

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        starts = accumulate((len(batch.hazy) for batch in batches), initial=0)
        moved = (b._replace(partner=b.partner + at) for b, at in zip(batches, starts, strict=False))
        return cls(*map(torch.cat, zip(*moved, strict=True)))


def paper_fog(crops: Crops, random: BatchRandom) -> Batch:
    """Beta of 0.005, 0.01 or 0.02 a metre and a grey airlight, blended on encoded values."""
    beta = 0.005 * 2 ** random.uniform(0, 3).floor()
    focal, baseline_m, offset = crops.rig
    distance_m = ray_distance_m(
        crops.disparity_px + offset * crops.frame_width_px,
        crops.off_axis_px,
        focal_px=focal * crops.frame_width_px,
        baseline_m=baseline_m,
    )
    transmission, airlight = transmission_through(beta * distance_m), random.uniform(0.7, 1)
    hazy = camera.quantise(render(crops.views, transmission, airlight))
    maps = [hazy, crops.views, transmission, torch.zeros_like(transmission), crops.disparity_px]
    return _flatten(maps, airlight, is_single=random.chance(0), is_smoke=random.chance(0))


def varied_fog(
    crops: Crops, random: BatchRandom, jpeg: BlockTransform, *, for_photos: bool = False
) -> Batch:
    is_copied = random.uniform() < torch.where(crops.is_photo, *COPIED_SHARES[::-1])
    is_single = is_copied | (random.views == 1)
    weather = RandomWeather(crops, random, is_single, for_photos=for_photos)
    is_grey = random.chance(0.04)
    clear = camera.vary_look(crops.views, random)
    depth = weather.optical_depth()
    transmission, light = transmission_through(depth), weather.light(clear, depth)

    clear = (clear * light.illumination + light.lamps).clamp(max=1)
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

    # Some glow is left round lamps, as a night with none looks false.
    target = where_needed(
        weather.kind["night"], partial(target.lerp, hazy, 0.2 + 0.25 * weather.sky), target
    )

    sky = blank_sky(hazy, target) * ~weather.kind["smoke"]
    # One view cannot tell a blank wall from the sky. A pair can, unless its light is uneven.
    care = torch.where(is_single, 1, 0.6 * weather.is_real) * ~(
        weather.kind["veil"] | weather.kind["night"]
    )
    spared = partial(spare_sky, target, hazy, transmission, local_airlight, sky * care)
    target = where_needed(care > 0, spared, target)

    # If grey fog were always recorded as grey, a camera's slight cast would be amplified.
    cast = 1 + random.normal(0.022, channels=3) * (random.chance(0.4) & ~weather.is_real)
    gain = cast * (1 + random.normal(0.025, views=random.views) * random.chance(0.2))
    hazy, target, airlight = (
        where_needed(is_grey, partial(_grey, colour), colour)
        for colour in (hazy * gain, target * gain, light.airlight * cast)
    )
    is_noisy = torch.where(weather.is_real | (gamma != 1), random.chance(0.8), random.chance(0.2))
    hazy = camera.record(hazy, random, jpeg, is_grey=is_grey, is_noisy=is_noisy)

    maps = [hazy, target, transmission, sky, crops.disparity_px - crops.convergence_px]
    if random.views == 2:
        maps = _as_given(maps, random, is_single)
    maps[:2] = _with_soft_copies(maps[:2], random, is_single)
    return _flatten(maps, airlight, is_single=is_single, is_smoke=weather.kind["smoke"])


def _grey(colour: Tensor) -> Tensor:
    return colour.mean(2, keepdim=True).expand_as(colour)


def _as_given(maps: list[Tensor], random: BatchRandom, is_single: Tensor) -> list[Tensor]:
    """Users swap the eyes, or give one of them twice. The last map is the disparity."""
    is_doubled, is_swapped = random.chance(0.03) | is_single, random.chance(0.03)
    source = (random.eye_numbers ^ is_swapped) * ~is_doubled
    firsts = 2 * torch.arange(random.pairs, device=random.device)[:, None]
    chosen = (firsts + source.view(-1, 2)).flatten()
    *others, disparity_px = (
        values.flatten(0, 1).index_select(0, chosen).view(values.shape) for values in maps
    )
    return [*others, disparity_px * (1 - 2 * is_swapped.float()) * ~is_doubled]


def _with_soft_copies(
    pictures: list[Tensor], random: BatchRandom, is_single: Tensor
) -> list[Tensor]:
    """A single view's second slot holds it again, as a smaller copy with no lamp would look.

    The loss asks for the same answer to both. Where there is one slot, it holds either.
    """
    has_copy = is_single if random.views == 2 else random.chance(0.25)
    is_copy = has_copy & (random.eye_numbers == random.views - 1)
    softness_px = random.uniform(0.3, 1.7)
    nothing = torch.zeros_like(softness_px)
    lamp = partial(camera.lamp, random, pictures[0].shape[-2:])
    glare = where_needed(random.chance(0.15), lamp, nothing) * ~is_copy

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
