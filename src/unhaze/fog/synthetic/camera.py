"""What cameras do to a scene. Views are pairs x 2 x 3 x H x W."""

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.fog.synthetic.batch_random import BatchRandom, where_needed
from unhaze.fog.synthetic.crops import coordinates
from unhaze.fog.synthetic.jpeg import BlockTransform


def vary_look(views: Tensor, random: BatchRandom) -> Tensor:
    """Other cameras and other days: sharpness, black level, tone, saturation and colour."""
    views = where_needed(
        random.chance(0.5), lambda: sharpened(views, random.uniform(-0.5, 1)), views
    )
    darkest = _softened(views[..., ::2, ::2]).amin((1, 2, 3, 4), keepdim=True).clamp(0, 0.25)
    black = darkest * random.uniform(0.5, 1) * random.chance(0.55)
    views = views.lerp(views.mean(2, keepdim=True), random.normal(0.17))
    gain = (random.normal(0.1) + random.normal(0.025, channels=3) + 0.02).exp()
    views = ((views - black) * (gain / (1 - black))).clamp(0, 1)
    views = views / torch.lerp(random.normal(0.22).exp(), torch.ones_like(gain), views)

    # Machine-vision cameras give clear pictures that are dark, flat and tinted.
    is_dull = random.chance(0.08)
    tint = random.normal(0.05, channels=3).exp()
    floor = random.uniform(0.01, 0.08) * tint * is_dull
    return floor + views * torch.where(is_dull, random.uniform(0.5, 0.9) * tint, 1).minimum(
        1 - floor
    )


def sharpened(views: Tensor, amount: Tensor) -> Tensor:
    return views.lerp(_softened(views), -amount)


def _softened(views: Tensor) -> Tensor:
    padded = F.pad(views, (1, 1, 1, 1, 0, 0), mode="replicate")
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


def record(
    views: Tensor, random: BatchRandom, jpeg: BlockTransform, *, is_grey: Tensor, is_noisy: Tensor
) -> Tensor:
    """Noise, compression and 8-bit storage."""

    def noisy() -> Tensor:
        noise = torch.randn_like(views) * (random.log_uniform(0.25, 2.5) / 255)
        return views + where_needed(is_grey, lambda: noise[:, :, :1], noise)

    def coded() -> Tensor:
        step = random.log_uniform(1.5, 10)[..., None] / 255
        return jpeg.inverse((jpeg(views) / step).round() * step)

    views = where_needed(is_noisy, noisy, views)
    return quantise(where_needed(random.chance(0.25), coded, views))


def quantise(views: Tensor) -> Tensor:
    return (views.clamp(0, 1) * 255).round() / 255


def lamp(random: BatchRandom, size: tuple[int, ...]) -> Tensor:
    """A blown highlight, which must not be taken for the colour of the haze."""
    x, y = coordinates(size, random.device)
    across, down = (
        x - random.uniform(-1, 1),
        (y - random.uniform(-1, 1)) * random.log_uniform(0.3, 1.5),
    )
    reach = (across * across + down * down).sqrt()
    edge = (1 - reach / random.log_uniform(0.02, 0.16)) * random.log_uniform(2, 40)
    return edge.clamp(0, 1)
