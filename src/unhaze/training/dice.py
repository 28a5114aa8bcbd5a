"""Random numbers that differ from pair to pair in a batch, drawn on the batch's own device."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F


@dataclass(frozen=True)
class Dice:
    """Every draw broadcasts against pairs x 2 x channels x H x W."""

    pairs: int
    device: torch.device

    def uniform(self, low: float = 0, high: float = 1) -> Tensor:
        return torch.empty(self.pairs, 1, 1, 1, 1, device=self.device).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, deviation: float, *, views: int = 1, channels: int = 1) -> Tensor:
        return torch.randn(self.pairs, views, channels, 1, 1, device=self.device) * deviation

    def chance(self, probability: float) -> Tensor:
        return self.uniform() < probability

    def clouds(self, cells: tuple[int, int], size: tuple[int, ...]) -> Tensor:
        """Smooth noise of about unit deviation, the same in both views."""
        noise = torch.randn(self.pairs, 1, *cells, device=self.device)
        return F.interpolate(noise, size, mode="bicubic")[:, None]
