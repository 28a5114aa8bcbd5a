"""Edge-aware filters from the part of OpenCV that only its contrib wheels have."""

import math
from typing import Any

import cv2
import numpy as np

from unhaze.core.errors import UnhazeError
from unhaze.geometry.scaling import resized

# Sigmas are in code values. The paper has stiffnesses of 900 and 25, which blur more.
COLOUR_STIFFNESS, COLOUR_SIGMA = 100.0, 1.5
MAP_STIFFNESS, MAP_SIGMA = 3.0, 1.3
AGREEMENT_PX, EDGE_PX = 1.0, 1.0
# Where no sample's weight reaches, a trace of the plain enlargement stands in.
_TRACE = 1e-7


def ximgproc() -> Any:
    """All OpenCV wheels install as `cv2`, so a later one can take this away."""
    if not hasattr(getattr(cv2, "ximgproc", None), "createSuperpixelSLIC"):
        raise UnhazeError(
            "another OpenCV package has replaced the one that unhaze needs; run:"
            " pip install --force-reinstall --no-deps opencv-contrib-python-headless"
        )
    return cv2.ximgproc


def smooth_within_edges(
    values: np.ndarray, weight: np.ndarray, guide: np.ndarray, *, reach_px: float, edge: float
) -> np.ndarray:
    """The weighted mean of H x W `values` over neighbours that no edge in `guide` cuts off.

    This is the recursive domain transform of Gastal and Oliveira (2011). `guide` is float32 in
    [0, 1], and a colour step of `edge` counts as `reach_px` of distance.
    """
    # The large factor keeps a weight that has crossed many edges within float32's range.
    weight = weight * np.float32(1e30)
    sums = np.dstack([np.where(weight > 0, values, 0) * weight, weight]).astype(np.float32)
    for share in (0.87, 0.44, 0.22):
        sums = ximgproc().dtFilter(
            guide, sums, reach_px * share, edge * share, mode=ximgproc().DTF_RF, numIters=1
        )
    return sums[..., 0] / np.maximum(sums[..., 1], 1e-37)


def enlarge_guided(values: np.ndarray, known: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """`values`, in pixels of the RGB uint8 `guide`, at its size. Only `known` ones are trusted.

    This is the fast guided global interpolation of Li, Min, Do and Lu (2016).
    """
    height, width = guide.shape[:2]
    levels = max(1, math.ceil(math.log2(width / values.shape[1]) - 0.1))
    # A sample on a depth edge is likely a mixture of both sides, so it counts for less.
    spread = cv2.morphologyEx(values, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    estimate, weights = values, known / (1 + np.square(spread / EDGE_PX))
    for level in reversed(range(levels)):
        size = max(1, width >> level), max(1, height >> level)
        colour = cv2.resize(guide, size, interpolation=cv2.INTER_AREA)
        plain = cv2.resize(estimate, size, interpolation=cv2.INTER_CUBIC)
        samples, weights = resized(estimate, plain.shape), resized(weights, plain.shape)
        by_colour = _smoothed(samples, weights, colour, COLOUR_STIFFNESS, COLOUR_SIGMA)

        # That has sharp edges, but copies texture. Guiding the plain enlargement by it keeps the
        # one and drops the other.
        outline = cv2.normalize(by_colour, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        misfit = np.square((plain - by_colour) / AGREEMENT_PX)
        agreement = resized(known, plain.shape) / (1 + misfit)
        plain = by_colour + agreement * (plain - by_colour)
        estimate = _smoothed(plain, np.ones_like(plain), outline, MAP_STIFFNESS, MAP_SIGMA)
        weights = np.maximum(weights, agreement)
    return estimate


def _smoothed(
    values: np.ndarray, weights: np.ndarray, guide: np.ndarray, stiffness: float, sigma: float
) -> np.ndarray:
    weights = weights + np.float32(_TRACE)
    sums = np.dstack([values * weights, weights])
    sums = ximgproc().fastGlobalSmootherFilter(guide, sums, stiffness, sigma)
    return sums[..., 0] / sums[..., 1]
