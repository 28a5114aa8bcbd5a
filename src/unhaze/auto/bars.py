"""Running a method on what lies inside a frame's black bars, which then stay as they are."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unhaze.core.bars import bar_depths
from unhaze.core.images import for_kernels
from unhaze.core.method import CropDehazer, Dehazed

Box = tuple[slice, slice]


def find_box(views: Sequence[np.ndarray]) -> Box | None:
    """The picture inside the bars that all the views have, if they have any."""
    depths = bar_depths(views[0])
    if any(depths) and len(views) == 2:
        depths = list(map(min, depths, bar_depths(views[1])))
    top, bottom, left, right = depths
    height, width = views[0].shape[:2]
    return (slice(top, height - bottom), slice(left, width - right)) if any(depths) else None


def with_bars(inner: Dehazed, view: np.ndarray, box: Box) -> Dehazed:
    pixels = view.copy()
    pixels[box] = inner.pixels
    assert inner.transmission is not None and inner.dehaze_crop
    padding = [
        [
            round(depth * cells / (span.stop - span.start))
            for depth in (span.start, side - span.stop)
        ]
        for span, side, cells in zip(box, view.shape, inner.transmission.shape, strict=False)
    ]
    transmission = np.pad(inner.transmission, padding, constant_values=1)
    dehaze_crop = partial(_crop_with_bars, inner.dehaze_crop, box)
    return replace(inner, pixels=pixels, transmission=transmission, dehaze_crop=dehaze_crop)


def _crop_with_bars(
    dehaze_inner: CropDehazer, box: Box, crop: np.ndarray, corner: tuple[int, int]
) -> np.ndarray:
    clear = crop.copy()
    rows, columns = (
        slice(max(span.start - at, 0), max(span.stop - at, 0))
        for span, at in zip(box, corner, strict=True)
    )
    if (part := crop[rows, columns]).size:
        inner_corner = max(corner[0] - box[0].start, 0), max(corner[1] - box[1].start, 0)
        clear[rows, columns] = dehaze_inner(for_kernels(part), inner_corner)
    return clear
