"""The CIEDE2000 colour difference, as Sharma, Wu and Dalal (2005) set it out."""

import math

import cv2
import numpy as np

from unhaze.core.parallel import mean_over_strips
from unhaze.fog.render import srgb_to_light

_LIGHT = srgb_to_light(np.arange(256) / 255).astype(np.float32)
_D65 = np.array([[0.95047], [1], [1.08883]])
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_DEGREE = math.pi / 180


def ciede2000(image: np.ndarray, truth: np.ndarray) -> float:
    """The mean difference of two H x W x 3 uint8 sRGB images."""
    return mean_over_strips(
        lambda top, end: lab_difference(_lab(image[top:end]), _lab(truth[top:end])),
        *image.shape[:2],
    )


def _lab(image: np.ndarray) -> np.ndarray:
    xyz = np.array(cv2.split(cv2.transform(cv2.LUT(image, _LIGHT), _TO_XYZ / _D65)))
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def lab_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two arrays whose first axis is L, a and b."""
    (l1, a1, b1), (l2, a2, b2) = first, second
    stretch = 1.5 - 0.5 * _vividness((_length(a1, b1) + _length(a2, b2)) / 2)
    a1, a2 = a1 * stretch, a2 * stretch
    c1, c2 = _length(a1, b1), _length(a2, b2)
    chroma = (c1 + c2) / 2

    # The shorter way round from the first hue to the second, and the hue halfway along it.
    half_turn = np.arctan2(a1 * b2 - a2 * b1, a1 * a2 + b1 * b2) / 2
    hue = np.arctan2(b1, a1) + half_turn
    hue += np.float32(2 * math.pi) * (hue < 0)
    hue_weight = (
        1
        - 0.17 * np.cos(hue - 30 * _DEGREE)
        + 0.24 * np.cos(2 * hue)
        + 0.32 * np.cos(3 * hue + 6 * _DEGREE)
        - 0.20 * np.cos(4 * hue - 63 * _DEGREE)
    )
    off_grey = np.square((l1 + l2) / 2 - 50)
    lightness_gap = (l2 - l1) / (1 + 0.015 * off_grey / np.sqrt(20 + off_grey))
    chroma_gap = (c2 - c1) / (1 + 0.045 * chroma)
    hue_gap = 2 * np.sqrt(c1 * c2) * np.sin(half_turn) / (1 + 0.015 * chroma * hue_weight)
    # The cap keeps the exponential out of the denormal range, where arithmetic is slow.
    blueness = np.exp(-np.minimum(np.square((hue - 275 * _DEGREE) / (25 * _DEGREE)), 20))
    rotation = -2 * _vividness(chroma) * np.sin(60 * _DEGREE * blueness)
    return np.sqrt(lightness_gap**2 + chroma_gap**2 + hue_gap**2 + rotation * chroma_gap * hue_gap)


def _length(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sqrt(a * a + b * b)


def _vividness(chroma: np.ndarray) -> np.ndarray:
    seventh = np.square(chroma * chroma * chroma) * chroma
    return np.sqrt(seventh / (seventh + 25.0**7))
