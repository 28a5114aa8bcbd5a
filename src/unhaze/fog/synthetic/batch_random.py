"""Random numbers that differ from pair to pair in a batch, drawn on the batch's own device."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from unhaze.fog.synthetic.blur import enlarge_smoothly


def is_idle(is_needed: Tensor) -> bool:
    """True if work can be skipped, as no pair needs it. A GPU's captured steps cannot branch."""
    return is_needed.is_cpu and not is_needed.any()


def where_needed(is_needed: Tensor, make: Callable[[], Tensor], otherwise: Tensor) -> Tensor:
    if is_idle(is_needed):
        return otherwise
    return make() if is_idle(~is_needed) else torch.where(is_needed, make(), otherwise)


@dataclass(frozen=True)
class BatchRandom:
    """Every draw broadcasts against pairs x views x channels x H x W."""

    pairs: int
    device: torch.device
    views: int = 2  # with 1, each "pair" is a single view, which is far quicker to learn from

    @property
    def eye_numbers(self) -> Tensor:
        return torch.arange(self.views, device=self.device).view(1, -1, 1, 1, 1)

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
        return enlarge_smoothly(torch.randn(self.pairs, 1, 1, *cells, device=self.device), size)
