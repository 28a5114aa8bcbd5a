"""Running a method on what lies inside black bars or a flat frame, which stay as they are."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unhaze.core.bars import border_depths
from unhaze.core.images import for_kernels
from unhaze.core.result import MAPS, CropDehazer, Maps, Result

Box = tuple[slice, slice]


def find_box(views: Sequence[np.ndarray]) -> Box | None:
    """The picture inside the bars that all the views have, if they have any."""
    depths = border_depths(views[0])
    if any(depths) and len(views) == 2:
        depths = list(map(min, depths, border_depths(views[1])))
    top, bottom, left, right = depths
    height, width = views[0].shape[:2]
    return (slice(top, height - bottom), slice(left, width - right)) if any(depths) else None


def with_bars(inner: Result, view: np.ndarray, box: Box) -> Result:
    pixels = view.copy()
    pixels[box] = inner.image

    def padded(name: str, estimate: np.ndarray) -> np.ndarray:
        padding = [
            np.rint(np.array([span.start, side - span.stop]) * cells / (span.stop - span.start))
            for span, side, cells in zip(box, view.shape, estimate.shape, strict=False)
        ]
        return np.pad(estimate, np.array(padding, int), constant_values=MAPS[name].in_bars)

    assert inner.crop_dehazer
    maps = {name: padded(name, estimate) for name, estimate in inner.maps.estimates.items()}
    crop_dehazer = partial(_crop_with_bars, inner.crop_dehazer, box)
    return replace(inner, image=pixels, maps=Maps(maps, view.shape[:2]), crop_dehazer=crop_dehazer)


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
