"""What cameras do to a scene. Views are pairs x 2 x 3 x H x W."""

import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.training.blocks import BlockTransform
from unhaze.training.dice import Dice, where_needed
from unhaze.training.scenes import coordinates


def vary_look(views: Tensor, dice: Dice) -> Tensor:
    """Other cameras and other days: sharpness, black level, tone, saturation and colour."""
    views = where_needed(
        dice.chance(0.5), lambda: views.lerp(_softened(views), dice.uniform(-1, 0.5)), views
    )
    darkest = _softened(views[..., ::2, ::2]).amin((1, 2, 3, 4), keepdim=True).clamp(0, 0.25)
    black = darkest * dice.uniform(0.5, 1) * dice.chance(0.55)
    views = views.lerp(views.mean(2, keepdim=True), dice.normal(0.17))
    gain = (dice.normal(0.1) + dice.normal(0.025, channels=3) + 0.02).exp()
    views = ((views - black) * (gain / (1 - black))).clamp(0, 1)
    views = views / torch.lerp(dice.normal(0.22).exp(), torch.ones_like(gain), views)

    # Machine-vision cameras give clear pictures that are dark, flat and tinted.
    is_dull = dice.chance(0.08)
    tint = dice.normal(0.05, channels=3).exp()
    floor = dice.uniform(0.01, 0.08) * tint * is_dull
    return floor + views * torch.where(is_dull, dice.uniform(0.5, 0.9) * tint, 1).minimum(1 - floor)


def _softened(views: Tensor) -> Tensor:
    padded = F.pad(views, (1, 1, 1, 1, 0, 0), mode="replicate")
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


def record(
    views: Tensor, dice: Dice, jpeg: BlockTransform, *, is_grey: Tensor, is_noisy: Tensor
) -> Tensor:
    """Noise, compression and 8-bit storage."""

    def noisy() -> Tensor:
        noise = torch.randn_like(views) * (dice.log_uniform(0.2, 2) / 255)
        return views + where_needed(is_grey, lambda: noise[:, :, :1], noise)

    def coded() -> Tensor:
        step = dice.log_uniform(1.5, 10)[..., None] / 255
        return jpeg.inverse((jpeg(views) / step).round() * step)

    views = where_needed(is_noisy, noisy, views)
    return quantise(where_needed(dice.chance(0.25), coded, views))


def quantise(views: Tensor) -> Tensor:
    return (views.clamp(0, 1) * 255).round() / 255


def lamp(dice: Dice, size: tuple[int, ...]) -> Tensor:
    """A blown highlight, which must not be taken for the colour of the haze."""
    x, y = coordinates(size, dice.device)
    across, down = x - dice.uniform(-1, 1), (y - dice.uniform(-1, 1)) * dice.log_uniform(0.3, 1.5)
    reach = (across * across + down * down).sqrt()
    edge = (1 - reach / dice.log_uniform(0.02, 0.16)) * dice.log_uniform(2, 40)
    return edge.clamp(0, 1)
