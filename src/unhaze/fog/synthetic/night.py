"""Turning a clear scene into a night with lamps, whose light is the fog's airlight."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.fog.kinds import lamp_glow
from unhaze.fog.synthetic.batch_random import BatchRandom
from unhaze.fog.synthetic.crops import coordinates

_MOST_LAMPS, _GAMMA = 6, 2.2


class Night(NamedTuple):
    """Encoded values, each pairs x 1 x 3 x H x W but for the lamps, which are white."""

    airlight: Tensor
    illumination: Tensor
    lamps: Tensor


def draw_night(random: BatchRandom, size: tuple[int, ...], red_to_blue: Tensor) -> Night:
    def colour(warmth: Tensor) -> Tensor:
        tint = (red_to_blue * warmth + random.normal(0.12, channels=3)).exp()
        return tint / tint.amax(2, keepdim=True)

    # From sodium lamps to cold ones.
    warmth = random.normal(1.2) + 0.4
    x, y = coordinates((size[0] // 2, size[1] // 4), random.device)
    common = colour(warmth)
    glow, lit, lamps = (torch.zeros(len(y), len(x), device=random.device) for _ in range(3))
    for number in range(_MOST_LAMPS):
        is_on = random.chance(0.55 if number else 0.9)
        own = torch.where(random.chance(0.75), common, colour(random.normal(1.2))) * is_on
        across, down = (x - random.uniform(-1, 1)) * 1.4, y - random.uniform(-1, 0.35)
        distance_squared, radius = across * across + down * down, random.log_uniform(0.04, 0.35)
        glow = glow + own * lamp_glow(distance_squared, radius) * random.log_uniform(0.4, 3)
        lit = lit + own * lamp_glow(distance_squared, 0.4 + 2 * radius) * 0.12
        core = 1 - distance_squared / (radius * random.uniform(0.1, 0.3)) ** 2
        lamps = lamps + (core * 2).clamp(0, 1) * is_on
    ambient = random.uniform(0.06, 0.45) ** _GAMMA * colour(
        warmth * random.uniform(-0.3, 1.6).clamp(max=1)
    )
    exposure = random.log_uniform(0.4, 2)
    airlight = (ambient * (1 + y * random.normal(0.3)).clamp(min=0.2) + glow).clamp(max=1)
    illumination = ((ambient * 1.5 + lit) * exposure).clamp(max=1)
    small = torch.cat([airlight ** (1 / _GAMMA), illumination ** (1 / _GAMMA), lamps], 2)
    maps = F.interpolate(small[:, 0], size, mode="bilinear")[:, None]
    return Night(*maps.split([3, 3, 1], 2))
