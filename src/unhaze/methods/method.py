"""What a dehazing method is, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np


@dataclass(frozen=True, eq=False)
class Result:
    """One dehazed view.

    Attributes:
        image: The same shape and dtype as the input.
        airlight: The colour of the haze: red, green and blue in [0, 1], float32.
        estimated_transmission: `transmission`, at the size at which the method estimated it.
    """

    image: np.ndarray = field(repr=False)
    airlight: np.ndarray
    estimated_transmission: np.ndarray = field(repr=False)

    @cached_property
    def transmission(self) -> np.ndarray:
        """H x W float32 in (0, 1]: the share of the scene's light that came through the haze.

        It describes the input, so strength does not change it.
        """
        from unhaze.core.resample import enlarge

        return enlarge(self.estimated_transmission, self.image.shape).clip(1e-3, 1)


class Method(Protocol):
    def __call__(self, views: Sequence[np.ndarray], *, strength: float) -> list[Result]:
        """Dehaze one view, or a left and a right: checked, contiguous, H x W x C, of one size."""
