"""Dehazing a live camera."""

from dataclasses import replace
from functools import partial
from typing import overload

import numpy as np

from unhaze.core.clock import FrameClock
from unhaze.core.images import check_image
from unhaze.core.result import Result
from unhaze.core.rig import Rig
from unhaze.options import Options


class Stream:
    """Dehazes frames as they come, steadily, and with no future frames. Use it from one thread.

    Args:
        rig: With one, results carry `visibility_m`, and raw frames need no rectifying.
        bgr: Images come and go with blue first, as OpenCV has them. `airlight` stays RGB.
        interval_s: Run the network only this often, and follow the picture's motion in between.

    The other arguments are those of `dehaze`. Methods other than "auto" take each frame alone.
    """

    def __init__(
        self,
        rig: Rig | None = None,
        *,
        method: str = "auto",
        strength: float = 1.0,
        look: str | None = None,
        luminance_only: bool = False,
        device: str = "cpu",
        bits: int | None = None,
        denoise: float = 1.0,
        bgr: bool = False,
        interval_s: float = 0.0,
    ) -> None:
        from unhaze.dehazer import Dehazer

        options = Options(method, strength, look, luminance_only, rig, device, denoise, bits=bits)
        self._dehazer = Dehazer(options, interval_s)
        self._bgr = bgr
        self._clock = FrameClock()

    @overload
    def process(
        self, image: np.ndarray, right_image: None = None, *, time_s: float | None = None
    ) -> Result: ...
    @overload
    def process(
        self, image: np.ndarray, right_image: np.ndarray, *, time_s: float | None = None
    ) -> tuple[Result, Result]: ...
    def process(
        self,
        image: np.ndarray,
        right_image: np.ndarray | None = None,
        *,
        time_s: float | None = None,
    ) -> Result | tuple[Result, Result]:
        """One frame gives a result, and a pair gives two.

        `time_s` is when it was taken, in seconds; the default is now. Going back starts afresh.
        """
        time_s = self._clock.read(time_s)
        images = [image] if right_image is None else [image, right_image]
        names = ["image", "right image"][: len(images)]
        if self._bgr:
            for view, name in zip(images, names, strict=True):
                check_image(view, name)
            images = list(map(_swap_red_and_blue, images))
        results = self._dehazer(images, names, time_s=time_s)
        if notices := self._clock.notices:
            results = [
                replace(result, find_notices=partial(tuple, result.notices + notices))
                for result in results
            ]
        if self._bgr:
            results = [
                replace(result, image=_swap_red_and_blue(result.image)) for result in results
            ]
        return results[0] if right_image is None else (results[0], results[1])


def _swap_red_and_blue(image: np.ndarray) -> np.ndarray:
    if image.ndim == 2 or image.shape[2] < 3:
        return image
    swapped = image.copy()
    swapped[..., 0], swapped[..., 2] = image[..., 2], image[..., 0]
    return swapped
