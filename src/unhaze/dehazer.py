"""The checks before every method, and the finish after it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from unhaze.auto.bars import find_box, with_bars
from unhaze.core.encoded import dehaze_encoded
from unhaze.core.encoding import Encoding
from unhaze.core.errors import InputError, prefix_errors
from unhaze.core.images import check_image, check_same_size, for_kernels, shaped_like
from unhaze.core.result import CropDehazer, Method, Result
from unhaze.core.white import with_white
from unhaze.finish.kernels import blend_by_mask
from unhaze.finish.steps import finish
from unhaze.methods.loading import choose
from unhaze.options import Options

if TYPE_CHECKING:
    from unhaze.auto.temporal_filter import TemporalFilter
    from unhaze.geometry.camera import Camera

# Three passes may each look 4 pixels further.
_CONTEXT_PX = 12


class Dehazer:
    """Given times, it keeps the default method steady between calls, which one thread makes."""

    def __init__(self, options: Options, interval_s: float = 0.0) -> None:
        choice = choose(options.method)
        self._options, self._interval_s, self._name = options, interval_s, choice.name
        self._method, self._entry = choice.load(options.device)
        self._look = options.look or choice.look
        if options.rig and not self._entry.uses_rig:
            raise InputError(f"only auto uses a calibration, and {choice.name} does not")
        self._bits = options.bits
        self._camera: Camera | None = None
        self._filters: dict[bool, TemporalFilter] = {}

    def __call__(
        self,
        images: Sequence[np.ndarray],
        names: Sequence[str],
        mask: np.ndarray | None = None,
        time_s: float | None = None,
        encodings: Sequence[Encoding] | None = None,
    ) -> list[Result]:
        """Dehaze one view, or a left and a right. Errors call them by `names`.

        `encodings` come with the checked pictures of files. Arrays are plain, but for their bits.
        """
        if encodings is None:
            encodings = self._encodings_of_arrays(images, names)
        check_same_size(images[0], images[-1], " and ".join(names))
        if mask is not None:
            check_same_size(images[0], mask, f"{names[0]} and the mask")
            mask = for_kernels(mask)
        with prefix_errors(names[0]):
            return dehaze_encoded(partial(self._dehaze, time_s=time_s), images, encodings, mask)

    def _encodings_of_arrays(
        self, images: Sequence[np.ndarray], names: Sequence[str]
    ) -> list[Encoding]:
        for image, name in zip(images, names, strict=True):
            check_image(image, name)
        with prefix_errors(names[0]):
            encodings = with_white(images, [Encoding()] * len(images), self._bits)
        # A camera keeps its depth when its frames turn dark.
        self._bits = self._bits or encodings[0].bits
        return encodings

    def _dehaze(
        self,
        images: Sequence[np.ndarray],
        mask: np.ndarray | None,
        is_turned: bool,
        time_s: float | None,
    ) -> list[Result]:
        (height, width), most = images[0].shape[:2], self._entry.most_megapixels
        if height * width > most * 1e6:
            raise InputError(
                f"{self._name} takes at most {most:g} megapixels, not {width}x{height}; use auto"
            )

        views, options = [for_kernels(image) for image in images], self._options
        # A calibration describes the whole frame, and a published method is run as published.
        box = find_box(views) if self._entry.skips_bars and not options.rig else None
        inner = [for_kernels(view[box]) for view in views] if box else views
        steady = None if time_s is None else self._temporal_filter(is_turned)
        dehazed = self._bound(inner, steady, time_s)(
            inner, strength=min(float(options.strength), 1)
        )
        ease = steady.ease_lifts if steady else None
        is_photo = len(views) == 1 and time_s is None
        dehazed = finish(inner, dehazed, options, self._look, is_photo=is_photo, ease=ease)
        results = []
        for image, view, result in zip(images, views, dehazed, strict=True):
            result = with_bars(result, view, box) if box else result
            if mask is not None:
                blend_by_mask(view, result.image, mask)
            pixels = shaped_like(result.image, image) if options.strength else image.copy()
            crops = result.crop_dehazer and partial(_crop_in_context, result.crop_dehazer, view)
            results.append(replace(result, image=pixels, crop_dehazer=crops))
        return results

    def _temporal_filter(self, is_turned: bool) -> TemporalFilter | None:
        """Each of a panorama's two runs has its own."""
        if self._entry.uses_time and is_turned not in self._filters:
            from unhaze.auto.temporal_filter import TemporalFilter

            self._filters[is_turned] = TemporalFilter(self._interval_s)
        return self._filters.get(is_turned)

    def _bound(
        self, views: Sequence[np.ndarray], steady: TemporalFilter | None, time_s: float | None
    ) -> Method:
        """The method, with its camera and its memory. Both need OpenCV, which is slow to import."""
        extras: dict[str, Any] = {"denoise": self._options.denoise} if self._entry.denoises else {}
        if self._options.rig and len(views) == 2:
            from unhaze.geometry.camera import Camera

            height, width = views[0].shape[:2]
            if not (self._camera and self._camera.frame_size == (width, height)):
                self._camera = Camera(self._options.rig, width, height)
            extras["camera"] = self._camera
        if steady and time_s is not None:
            extras["steady"] = partial(steady.estimate, time_s=time_s)
        return partial(self._method, **extras)


def _crop_in_context(
    dehaze: CropDehazer, frame: np.ndarray, crop: np.ndarray, corner: tuple[int, int]
) -> np.ndarray:
    """Denoising looks past a crop's edges, so the frame lends the pixels round it."""
    if (crop.dtype, crop.shape[2]) != (frame.dtype, frame.shape[2]):
        return dehaze(crop, corner)
    (y, x), (height, width, _) = corner, crop.shape
    top, left = max(y - _CONTEXT_PX, 0), max(x - _CONTEXT_PX, 0)
    wider = frame[top : y + height + _CONTEXT_PX, left : x + width + _CONTEXT_PX].copy()
    inside = np.s_[y - top : y - top + height, x - left : x - left + width]
    wider[inside] = crop
    return dehaze(for_kernels(wider), (top, left))[inside]
