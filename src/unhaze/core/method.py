"""What a dehazing method is, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

# Takes a crop of the view and its top row and left column, and dehazes it as the view was.
CropDehazer = Callable[[np.ndarray, tuple[int, int]], np.ndarray]


@dataclass(frozen=True, eq=False)
class Dehazed:
    pixels: np.ndarray  # like the view
    # A method that goes from image to image has neither of these.
    airlight: np.ndarray | None
    transmission: np.ndarray | None  # float32, at whatever size the method estimates it
    dehaze_crop: CropDehazer | None = None
    found_haze: bool = True
    # These take time, so they are worked out only if asked for.
    notices: Callable[[], tuple[str, ...]] = tuple
    visibility_m: Callable[[], float | None] = lambda: None


class Method(Protocol):
    def __call__(self, views: Sequence[np.ndarray], *, strength: float) -> list[Dehazed]:
        """Dehaze one view, or a left and a right: checked, contiguous, H x W x C, of one size."""
