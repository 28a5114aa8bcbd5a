"""The finish's passes over full-size pixels. Each changes an H x W x C result in place."""

from functools import partial

import numba
import numpy as np

from unhaze.core.compiled import FAST, allow_in_kernels
from unhaze.core.images import NEARLY_WHITE, colour_channels, storage_levels, white_level
from unhaze.core.parallel import in_bands
from unhaze.core.tone import LUMA, lifted

allow_in_kernels(lifted)


def lift_channels(clear: np.ndarray, lifts: np.ndarray) -> None:
    height, width, channels = clear.shape
    by_channel = np.ones(channels, np.float32)
    by_channel[: colour_channels(channels)] = lifts[: colour_channels(channels)]
    rows, by_value = clear.reshape(height, -1), np.tile(by_channel, width)
    work = partial(_lift_rows, rows, by_value, *storage_levels(clear.dtype))
    in_bands(work, height, height * width)


def keep_colour(hazy: np.ndarray, clear: np.ndarray) -> None:
    height, width, channels = clear.shape
    work = partial(
        _keep_colour_rows, hazy, clear, colour_channels(channels), *storage_levels(clear.dtype)
    )
    in_bands(work, height, height * width)


def blend_by_mask(hazy: np.ndarray, clear: np.ndarray, mask: np.ndarray) -> None:
    """The mask's first channel is used."""
    (height, width, channels), rounding = clear.shape, storage_levels(clear.dtype)[1]
    work = partial(
        _mask_rows, hazy, clear, colour_channels(channels), mask, white_level(mask.dtype), rounding
    )
    in_bands(work, height, height * width)


@numba.njit(cache=True, nogil=True, **FAST)
def _lift_rows(
    rows: np.ndarray,
    lifts: np.ndarray,
    white: np.float32,
    rounding: np.float32,
    first: int,
    end: int,
) -> None:
    scale = np.float32(1) / white
    for y in range(first, end):
        row = rows[y]
        for i in range(len(row)):
            value = np.float32(row[i])
            row[i] = value + (lifted(value * scale, lifts[i]) - value * scale) * white + rounding


@numba.njit(cache=True, nogil=True, **FAST)
def _keep_colour_rows(
    hazy: np.ndarray,
    clear: np.ndarray,
    colours: int,
    white: np.float32,
    rounding: np.float32,
    first: int,
    end: int,
) -> None:
    for y in range(first, end):
        for x in range(clear.shape[1]):
            before = after = brightest = 1e-6
            for channel in range(colours):
                before += LUMA[channel] * max(hazy[y, x, channel], 0)
                after += LUMA[channel] * max(clear[y, x, channel], 0)
                brightest = max(brightest, hazy[y, x, channel])
            ratio = min(after / before, max(NEARLY_WHITE * white / brightest, 1))
            for channel in range(colours):
                clear[y, x, channel] = hazy[y, x, channel] * ratio + rounding


@numba.njit(cache=True, nogil=True, **FAST)
def _mask_rows(
    hazy: np.ndarray,
    clear: np.ndarray,
    colours: int,
    mask: np.ndarray,
    mask_white: float,
    rounding: np.float32,
    first: int,
    end: int,
) -> None:
    for y in range(first, end):
        for x in range(clear.shape[1]):
            share = min(max(mask[y, x, 0] / mask_white, 0), 1)
            for channel in range(colours):
                clear[y, x, channel] = (
                    (1 - share) * hazy[y, x, channel] + share * clear[y, x, channel] + rounding
                )
