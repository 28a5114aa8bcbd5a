"""What dehazing an array returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.images import check_image, for_kernels, shaped_like
from unhaze.core.method import Dehazed


@dataclass(frozen=True, eq=False)
class Result:
    """One dehazed view.

    Attributes:
        image: The same shape and dtype as the input.
    """

    image: np.ndarray = field(repr=False)
    _dehazed: Dehazed = field(repr=False)

    @property
    def airlight(self) -> np.ndarray | None:
        """The colour of the haze: red, green and blue in [0, 1], float32.

        Like `transmission`, it is None for a method that goes straight from image to image.
        """
        return self._dehazed.airlight

    @cached_property
    def transmission(self) -> np.ndarray | None:
        """H x W float32 in (0, 1]: the share of the scene's light that came through the haze.

        It describes the input, so strength does not change it. It is enlarged on first use.
        """
        from unhaze.core.resample import enlarge

        small = self._dehazed.transmission
        return None if small is None else enlarge(small.clip(1e-3, 1), self.image.shape)

    @property
    def found_haze(self) -> bool:
        """False if the method judged the input clear, and so left it alone."""
        return self._dehazed.found_haze

    @cached_property
    def visibility_m(self) -> float | None:
        """The distance at which 5% of the contrast is left. It is worked out on first use.

        It is None without a rig, or if the pair has no texture, no parallax or no fog in range.
        """
        return self._dehazed.visibility_m()

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """Doubts about a pair, a line each: swapped eyes, or rows out of line."""
        return self._dehazed.notices()

    def dehaze_crop(self, crop: np.ndarray, *, top: int, left: int) -> np.ndarray:
        """Dehaze a crop of the input with the whole frame's estimate, so that the two match."""
        check_image(crop, "crop")
        height, width = self.image.shape[:2]
        if not (0 <= top <= height - crop.shape[0] and 0 <= left <= width - crop.shape[1]):
            raise InputError(f"crop: does not lie inside the {width}x{height} frame")
        if self._dehazed.dehaze_crop is None:
            raise InputError("this method has no estimate that can be applied to a crop")
        return shaped_like(self._dehazed.dehaze_crop(for_kernels(crop), (top, left)), crop)
