"""The checks before every method, and the finish after it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from unhaze.auto.bars import find_box, with_bars
from unhaze.auto.estimate import Auto
from unhaze.core.errors import InputError
from unhaze.core.images import check_image, check_same_size, for_kernels, shaped_like
from unhaze.core.method import Dehazed, Method
from unhaze.finish import Finish, lift_to_keep_brightness
from unhaze.methods.loading import choose
from unhaze.options import LOOKS, Options
from unhaze.result import Result

if TYPE_CHECKING:
    from unhaze.auto.temporal_filter import TemporalFilter
    from unhaze.geometry.camera import Camera


class Dehazer:
    """Given times, it keeps the default method steady between calls, which one thread makes."""

    def __init__(self, options: Options, interval_s: float = 0.0) -> None:
        choice = choose(options.method)
        self._options, self._interval_s = options, interval_s
        self._method, self._look = choice.load(options.device), options.look or choice.look
        if options.rig and not isinstance(self._method, Auto):
            raise InputError(f"only auto uses a calibration, and {choice.name} does not")
        self._camera: Camera | None = None
        self._steady: TemporalFilter | None = None

    def __call__(
        self,
        images: Sequence[np.ndarray],
        names: Sequence[str],
        mask: np.ndarray | None = None,
        time_s: float | None = None,
    ) -> list[Result]:
        """Dehaze one view, or a left and a right. Errors call them by `names`."""
        for image, name in zip(images, names, strict=True):
            check_image(image, name)
        check_same_size(images[0], images[-1], " and ".join(names))
        if mask is not None:
            check_same_size(images[0], mask, f"{names[0]} and the mask")
            mask = for_kernels(mask)

        views, options = [for_kernels(image) for image in images], self._options
        # A calibration describes the whole frame, and a published method is run as published.
        box = find_box(views) if isinstance(self._method, Auto) and not options.rig else None
        inner = [for_kernels(view[box]) for view in views] if box else views
        dehazed = self._bound(inner, time_s)(inner, strength=float(options.strength))

        # The left view sets the brightness of both, so that the eyes still match.
        enough = LOOKS[self._look][len(views) - 1]
        lift = lift_to_keep_brightness(inner[0], dehazed[0].pixels, enough=enough)
        lift = self._steady.ease_lift(lift) if self._steady and time_s is not None else lift
        finish = Finish(lift, options.luminance_only)
        results = []
        for image, view, part, result in zip(images, views, inner, dehazed, strict=True):
            result = _finished(result, part, finish, mask if mask is None or not box else mask[box])
            result = with_bars(result, view, box) if box else result
            pixels = shaped_like(result.pixels, image) if options.strength else image.copy()
            results.append(Result(pixels, result))
        return results

    def _bound(self, views: Sequence[np.ndarray], time_s: float | None) -> Method:
        """The method, with its camera and its memory. Both need OpenCV, which is slow to import."""
        if not isinstance(self._method, Auto):
            return self._method
        camera = estimator = None
        if self._options.rig and len(views) == 2:
            from unhaze.geometry.camera import Camera

            height, width = views[0].shape[:2]
            if not (self._camera and self._camera.frame_size == (width, height)):
                self._camera = Camera(self._options.rig, width, height)
            camera = self._camera
        if time_s is not None:
            from unhaze.auto.temporal_filter import TemporalFilter

            self._steady = self._steady or TemporalFilter(self._method, self._interval_s)
            estimator = partial(self._steady.estimate, time_s=time_s)
        return partial(self._method, camera=camera, estimator=estimator)


def _finished(
    result: Dehazed, view: np.ndarray, finish: Finish, mask: np.ndarray | None
) -> Dehazed:
    """`finish` is applied to the pixels in place, and to any later crop."""
    finish.apply(view, result.pixels, None if mask is None else for_kernels(mask))
    if (plain_crop := result.dehaze_crop) is None:
        return result

    def dehaze_crop(crop: np.ndarray, corner: tuple[int, int]) -> np.ndarray:
        clear = plain_crop(crop, corner)
        finish.apply(crop, clear)
        return clear

    return replace(result, dehaze_crop=dehaze_crop)
