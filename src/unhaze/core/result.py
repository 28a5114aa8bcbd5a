"""What a dehazing method is, and what it returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.images import check_image, for_kernels, shaped_like


class MapRange(NamedTuple):
    least: float
    most: float  # white, in the 16-bit PNG that `--save` writes
    in_bars: float  # the value in a frame's black bars


# Every map that a result may have.
MAPS = {"transmission": MapRange(least=1e-3, most=1, in_bars=1)}

# Takes a crop of the view and its top row and left column, and dehazes it as the view was.
CropDehazer = Callable[[np.ndarray, tuple[int, int]], np.ndarray]


class Maps(Mapping[str, np.ndarray]):
    """H x W float32 maps by name. Each is enlarged from its estimate when it is first read."""

    def __init__(self, estimates: dict[str, np.ndarray], size: tuple[int, ...]) -> None:
        self.estimates, self._size = estimates, size
        self._enlarged: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        from unhaze.core.resample import enlarge

        if name not in self._enlarged:
            estimate, (least, most, _) = self.estimates[name], MAPS[name]
            self._enlarged[name] = enlarge(estimate.clip(least, most) / most, self._size)
            self._enlarged[name] *= most
        return self._enlarged[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.estimates)

    def __len__(self) -> int:
        return len(self.estimates)


@dataclass(frozen=True, eq=False)
class Result:
    """One dehazed view. It can be pickled.

    Attributes:
        image: The same shape and dtype as the input.
        maps: The method's maps by name, such as "transmission".
        airlight: The colour of the haze: red, green and blue in [0, 1], float32. It is None for
            a method that goes straight from image to image.
        found_haze: False if the method judged the input clear, and so left it alone.
    """

    image: np.ndarray = field(repr=False)
    maps: Maps = field(repr=False)
    airlight: np.ndarray | None = None
    found_haze: bool = True
    # These run only if asked. To be pickled, each is a module's function with its arguments.
    crop_dehazer: CropDehazer | None = field(default=None, repr=False)
    find_notices: Callable[[], tuple[str, ...]] = field(default=tuple, repr=False)
    measure_visibility: Callable[[], float | None] | None = field(default=None, repr=False)

    @property
    def transmission(self) -> np.ndarray | None:
        """H x W float32 in (0, 1]: the share of the scene's light that came through the haze.

        It describes the input, so strength does not change it. It is None if `airlight` is.
        """
        return self.maps.get("transmission")

    @cached_property
    def visibility_m(self) -> float | None:
        """The distance at which 5% of the contrast is left. It is worked out on first use.

        It is None without a rig, or if the pair has no texture, no parallax or no fog in range.
        """
        return self.measure_visibility() if self.measure_visibility else None

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """Doubts about a pair, a line each: swapped eyes, or rows out of line."""
        return self.find_notices()

    def dehaze_crop(self, crop: np.ndarray, *, top: int, left: int) -> np.ndarray:
        """Dehaze a crop of the input with the whole frame's estimate, so that the two match."""
        check_image(crop, "crop")
        height, width = self.image.shape[:2]
        if not (0 <= top <= height - crop.shape[0] and 0 <= left <= width - crop.shape[1]):
            raise InputError(f"crop: does not lie inside the {width}x{height} frame")
        if self.crop_dehazer is None:
            raise InputError("this method has no estimate that can be applied to a crop")
        return shaped_like(self.crop_dehazer(for_kernels(crop), (top, left)), crop)


class Method(Protocol):
    def __call__(self, views: Sequence[np.ndarray], *, strength: float) -> list[Result]:
        """Dehaze one view, or a left and a right: checked, contiguous, H x W x C, of one size."""
