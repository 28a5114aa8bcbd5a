"""Measuring a picture's noise, and finding it a row at a time for the full-size pass."""

from typing import NamedTuple

import numba
import numpy as np

from unhaze.auto import noise
from unhaze.auto.noise import WIDE_PX, noise_in, split_colour
from unhaze.core.compiled import FAST, allow_in_kernels
from unhaze.core.images import colour_channels, white_level

allow_in_kernels(noise_in, noise.noise_share, split_colour)

REACH_PX = WIDE_PX // 2
_SAMPLES_A_SIDE = 24
_NINTH, _THIRD = np.float32(1 / 9), np.float32(1 / 3)
# Rounding to 8 bits adds a variance of 1/12 of a code value. That alone is not worth a filter.
_LEAST_GRAIN = (0.6 / 255) ** 2


class NoiseLevel(NamedTuple):
    """Variances, of values in [0, 1]."""

    grain: float = 0.0
    blotches: float = 0.0


def measure_noise(image: np.ndarray, amount: float, least_step: float = 0) -> NoiseLevel:
    """Of an H x W x C image, with its deviation multiplied by `amount`.

    JPEG leaves flat colour with sudden steps, which a quantile misses. Steps of up to about
    `least_step` count as noise in any case.
    """
    if amount == 0 or min(image.shape[:2]) < WIDE_PX:
        return NoiseLevel()
    variances = np.sort(_sample(image, colour_channels(image.shape[2]), white_level(image.dtype)))
    measured = variances[int(noise.NOISE_QUANTILE * len(variances))] if len(variances) else 0
    grain = min(max(measured, (0.7 * least_step) ** 2), noise.MOST_GRAIN)
    blotches = max(grain * noise.BLOTCH_SHARE, (0.35 * least_step) ** 2)
    return (
        NoiseLevel(grain * amount**2, blotches * amount**2)
        if grain > _LEAST_GRAIN
        else NoiseLevel()
    )


@numba.njit(cache=True, nogil=True, **FAST)
def _sample(image: np.ndarray, colours: int, white: float) -> np.ndarray:
    """Variances at places all over the picture, but not where it is clipped or hidden."""
    variances, count, last = np.empty(_SAMPLES_A_SIDE**2), 0, _SAMPLES_A_SIDE - 1
    for place in range(len(variances)):
        top = (image.shape[0] - WIDE_PX) * (place // _SAMPLES_A_SIDE) // last
        left = (image.shape[1] - WIDE_PX) * (place % _SAMPLES_A_SIDE) // last
        variance = grey = 0.0
        for block in range(9):
            y, x = top + block // 3 * 3, left + block % 3 * 3
            for channel in range(colours):
                total = squares = 0.0
                for pixel in range(9):
                    value = float(image[y + pixel // 3, x + pixel % 3, channel])
                    total, squares = total + value, squares + value * value
                variance, grey = variance + squares / 9 - (total / 9) ** 2, grey + total / 9
        is_hidden = image.shape[2] > colours and not image[top : top + 9, left : left + 9, -1].all()
        if 0.01 < grey / (9 * colours * white) < 0.995 and not is_hidden:
            variances[count] = variance / (9 * colours * white * white)
            count += 1
    return variances[:count]


@numba.njit(**FAST)
def find_noise(
    window: np.ndarray, y: int, level: np.ndarray, sums: np.ndarray, found: np.ndarray
) -> None:
    """Fill `found`, 3 x W, for row `y`. `sums` is room to work in, 8 rows as wide as the window's.

    `window` is 3 x 9 x (W + 8). It holds row `n` at `n % 9`, with its ends repeated outwards.
    """
    above, own, below = (y - 1) % WIDE_PX, y % WIDE_PX, (y + 1) % WIDE_PX
    sums[6] = 0
    for channel in range(3):
        rows, fine, columns, wide, squares = (
            window[channel],
            sums[channel],
            sums[7],
            sums[3 + channel],
            sums[6],
        )
        first, second, third = rows[above], rows[own], rows[below]
        for x in range(len(fine)):
            fine[x] = first[x] + second[x] + third[x]
            squares[x] += first[x] * first[x] + second[x] * second[x] + third[x] * third[x]
        for x in range(len(columns)):
            total = np.float32(0)
            for row in range(WIDE_PX):
                total += rows[row, x]
            columns[x] = total
        for x in range(found.shape[1]):
            total = np.float32(0)
            for step in range(WIDE_PX):
                total += columns[x + step]
            wide[x] = total * _NINTH * _NINTH
    grain, blotches = level[0], level[1]
    for x in range(found.shape[1]):
        red, green, blue = _mean(sums, 0, x), _mean(sums, 1, x), _mean(sums, 2, x)
        variance = (_mean(sums, 6, x) - red * red - green * green - blue * blue) * _THIRD
        at = x + REACH_PX
        detail = split_colour(
            window[0, own, at] - red, window[1, own, at] - green, window[2, own, at] - blue
        )
        middle = split_colour(red - sums[3, x], green - sums[4, x], blue - sums[5, x])
        found[0, x], found[1, x], found[2, x] = noise_in(detail, middle, variance, grain, blotches)


@numba.njit(inline="always", **FAST)
def _mean(sums: np.ndarray, row: int, x: int) -> np.float32:
    return (
        sums[row, x + REACH_PX - 1] + sums[row, x + REACH_PX] + sums[row, x + REACH_PX + 1]
    ) * _NINTH
