"""Blurring and enlarging maps, in ways that a CPU does far faster than pooling."""

import torch
from torch import Tensor
from torch.nn import functional as F


def box_blur(maps: Tensor, height: int, width: int) -> Tensor:
    """The mean over a window, which is cut at the border."""
    down, across = (
        F.normalize((_gaps(side, maps.device).abs() <= window // 2).float(), 1)
        for side, window in zip(maps.shape[-2:], (height, width), strict=True)
    )
    return down @ maps @ across.mT


def gaussian_blur(maps: Tensor, down_px: Tensor, across_px: Tensor) -> Tensor:
    """For deviations of under a pixel down, and under two across."""
    for axis, deviation_px, reach in ((-2, down_px, 2), (-1, across_px, 4)):
        side, places = maps.shape[axis], range(-reach, reach + 1)
        weights = torch.stack([(place / deviation_px) ** 2 for place in places])
        weights = (-0.5 * weights.clamp(max=40)).softmax(0)
        edges = [maps.narrow(axis, index, 1) for index in (0, side - 1)]
        padded = torch.cat([edges[0]] * reach + [maps] + [edges[1]] * reach, axis)
        maps = torch.zeros_like(maps)
        for start, weight in enumerate(weights):
            maps.addcmul_(padded.narrow(axis, start, side), weight)
    return maps


def enlarge_smoothly(maps: Tensor, size: tuple[int, ...]) -> Tensor:
    down, across = (
        F.interpolate(torch.eye(old, device=maps.device)[None, None], (new, old), mode="bicubic")
        for old, new in zip(maps.shape[-2:], size, strict=True)
    )
    return down[0, 0] @ maps @ across[0, 0].mT


def _gaps(side: int, device: torch.device) -> Tensor:
    positions = torch.arange(side, device=device)
    return positions[:, None] - positions
