"""Fast guided global interpolation (Li, Min, Do and Lu, 2016): enlarging a map along edges."""

import math

import cv2
import numpy as np

from unhaze.geometry.contrib import ximgproc
from unhaze.geometry.scaling import resized

# Sigmas are in code values. The paper has stiffnesses of 900 and 25, which blur more.
COLOUR_STIFFNESS, COLOUR_SIGMA = 100.0, 1.5
MAP_STIFFNESS, MAP_SIGMA = 3.0, 1.3
AGREEMENT_PX, EDGE_PX = 1.0, 1.0
# Where no sample's weight reaches, a trace of the plain enlargement stands in.
_TRACE = 1e-7


def enlarge_guided(values: np.ndarray, known: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """`values`, in pixels of the RGB uint8 `guide`, at its size. Only `known` ones are trusted."""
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
        agreement = resized(known, plain.shape) / (
            1 + np.square((plain - by_colour) / AGREEMENT_PX)
        )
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
