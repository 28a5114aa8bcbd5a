"""PSNR, SSIM and CIEDE2000 of two H x W x 3 uint8 sRGB images."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from unhaze.core.curves import srgb_to_light
from unhaze.core.errors import InputError
from unhaze.core.parallel import mean_over_strips

_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_GAUSSIAN = cv2.getGaussianKernel(11, 1.5, cv2.CV_32F)
_UNIFORM = np.full((7, 1), 1 / 7, np.float32)
_BT601 = np.array([65.481, 128.553, 24.966], np.float32) / 255
# Values are centred on this, or float32 would lose a variance in the rounding of its squares.
_MID_GREY = 128
_LIGHT = srgb_to_light(np.arange(256) / 255).astype(np.float32)
_D65 = np.array([[0.95047], [1], [1.08883]])
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_DEGREE = math.pi / 180


def _luma(image: np.ndarray) -> np.ndarray:
    return image @ _BT601 + 16


def _zero_padded(image: np.ndarray) -> np.ndarray:
    return np.pad(image, [(5, 5), (5, 5), (0, 0)])


def _shrunk(image: np.ndarray) -> np.ndarray:
    """Means over torch's adaptive pooling windows, which overlap where the factor leaves a rest."""
    factor = max(1, round(min(image.shape[:2]) / 256))
    sums = cv2.integral(image, sdepth=cv2.CV_64F)
    for side in image.shape[:2]:
        cuts = np.arange(side // factor + 1) * side
        starts, ends = cuts[:-1] // (side // factor), -(-cuts[1:] // (side // factor))
        sums = ((sums[ends] - sums[starts]) / (ends - starts)[:, None, None]).swapaxes(0, 1)
    return np.ascontiguousarray(sums, np.float32)


@dataclass(frozen=True)
class Variant:
    description: str
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray
    is_uniform: bool = False


SSIM_VARIANTS = {
    "gaussian": Variant("Gaussian 11x11, sigma 1.5, border excluded, mean of R, G and B"),
    "zero-padded": Variant("Gaussian 11x11, border padded with black, as in FFA-Net", _zero_padded),
    "uniform": Variant("uniform 7x7, as in scikit-image and GridDehazeNet", is_uniform=True),
    "shrunk": Variant("Gaussian 11x11, after shrinking towards 256, as in DehazeFormer", _shrunk),
    "luma": Variant("Gaussian 11x11 on BT.601 luma, which PSNR then uses too", _luma),
}


def psnr(
    image: np.ndarray, truth: np.ndarray, *, luma: bool = False, where: np.ndarray | None = None
) -> float:
    """In dB. It is infinite for identical images, and NaN if `where` holds no pixel."""
    first, second = (_luma(image), _luma(truth)) if luma else (image, truth)
    count = first.size if where is None else np.count_nonzero(where) * (first.size // where.size)
    if count == 0:
        return math.nan
    mask = None if where is None else where.view(np.uint8)
    error = cv2.norm(first, second, cv2.NORM_L2SQR, mask) / count
    return 10 * math.log10(255**2 / error) if error else math.inf


def ssim(image: np.ndarray, truth: np.ndarray, variant: str = "gaussian") -> float:
    """The structural similarity of Wang et al. (2004), in one of `SSIM_VARIANTS`."""
    chosen = SSIM_VARIANTS[variant]
    first, second = chosen.prepare(image), chosen.prepare(truth)
    kernel = _UNIFORM if chosen.is_uniform else _GAUSSIAN
    # scikit-image's default takes the sample covariance, which comes to a smaller constant.
    c2, border = _C2 * 48 / 49 if chosen.is_uniform else _C2, len(kernel) // 2
    if min(first.shape[:2]) < len(kernel):
        raise InputError(f"SSIM needs at least {len(kernel)} pixels a side")

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.sepFilter2D(values, -1, kernel, kernel)[border:-border, border:-border]

    def similarity(top: int, end: int) -> np.ndarray:
        x, y = (
            np.subtract(whole[top : end + 2 * border], _MID_GREY, dtype=np.float32)
            for whole in (first, second)
        )
        # In terms of the sum and the difference, four filters do the work of the usual five.
        gap, total = x - y, x + y
        gap_mean, total_mean = mean(gap), mean(total)
        gap_square = gap_mean * gap_mean
        gap_variance = mean(gap * gap) - gap_square
        total_variance = mean(total * total) - total_mean * total_mean + 2 * c2
        total_square = np.square(total_mean + 2 * _MID_GREY) + 2 * _C1
        return ((total_square - gap_square) * (total_variance - gap_variance)) / (
            (total_square + gap_square) * (total_variance + gap_variance)
        )

    return mean_over_strips(similarity, len(first) - 2 * border, first.shape[1])


def ciede2000(image: np.ndarray, truth: np.ndarray) -> float:
    """The mean colour difference, as Sharma, Wu and Dalal (2005) set it out."""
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
