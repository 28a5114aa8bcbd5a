"""PSNR and SSIM of two H x W x 3 uint8 RGB images."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.parallel import mean_over_strips

_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_GAUSSIAN = cv2.getGaussianKernel(11, 1.5, cv2.CV_32F)
_UNIFORM = np.full((7, 1), 1 / 7, np.float32)
_BT601 = np.array([65.481, 128.553, 24.966], np.float32) / 255
# Values are centred on this, or float32 would lose a variance in the rounding of its squares.
_MID_GREY = 128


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
