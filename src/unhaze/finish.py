"""What a photographer may want after any method: brightness, unchanged colour, a mask."""

from dataclasses import dataclass
from functools import partial

import numba
import numpy as np

from unhaze.core.images import NEARLY_WHITE, colour_channels, storage_levels, white_level
from unhaze.core.parallel import in_bands

_LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)
# In encoded values, and a little short, because medians are taken on a sample.
_HALF_A_STOP = 2 ** (-0.46 / 2.2)
_MOST_LIFT = 4.0
_WHITE_SKY = 0.85


def lift_to_keep_brightness(hazy: np.ndarray, clear: np.ndarray, *, enough: float) -> float:
    """The slope at black of a curve that brings the median within half a stop of the input's.

    Haze adds light, so taking it out darkens a picture. The curve goes no further than makes
    the subject, which is all but the white sky, `enough` bright.
    """
    if enough == 0:
        return 1.0
    after = _brightnesses(clear)
    subject = after[: max(1, np.searchsorted(after, _WHITE_SKY))]
    to_enough = _lift_between(subject[len(subject) // 2], enough)
    if to_enough == 1:
        return 1.0
    before = _brightnesses(hazy)
    return min(
        to_enough, _lift_between(after[len(after) // 2], before[len(before) // 2] * _HALF_A_STOP)
    )


def _lift_between(value: float, wanted: float) -> float:
    value, wanted = (np.array([value, wanted]) / NEARLY_WHITE).clip(1e-3, 1 - 1e-3).tolist()
    return min(max(wanted * (1 - value) / (value * (1 - wanted)), 1.0), _MOST_LIFT)


def _brightnesses(image: np.ndarray) -> np.ndarray:
    """A sorted sample of the visible pixels."""
    rows, columns = (slice(None, None, 1 + side // 80) for side in image.shape[:2])
    sample = image[rows, columns].reshape(-1, image.shape[2])
    colours = colour_channels(image.shape[2])
    if colours < image.shape[2] and sample[:, -1].any():
        sample = sample[sample[:, -1] != 0]
    brightness = sample[:, :3] @ _LUMA if colours == 3 else sample[:, 0]
    return np.sort(brightness / np.float32(white_level(image.dtype)))


@dataclass(frozen=True)
class Finish:
    lift: float = 1.0
    luminance_only: bool = False

    def apply(self, hazy: np.ndarray, clear: np.ndarray, mask: np.ndarray | None = None) -> None:
        """Change `clear` in place. All three are H x W x C; a mask's first channel is used."""
        height, width, channels = clear.shape
        white, rounding = storage_levels(clear.dtype)
        colours = colour_channels(channels)
        if self.lift != 1:
            rows, layout = clear.reshape(height, -1), (0,) * channels
            in_bands(
                partial(_lift_rows, rows, layout, np.float32(self.lift), white, rounding),
                height,
                height * width,
            )
        if self.luminance_only:
            in_bands(
                partial(_keep_colour_rows, hazy, clear, colours, white, rounding),
                height,
                height * width,
            )
        if mask is not None:
            in_bands(
                partial(_mask_rows, hazy, clear, colours, mask, white_level(mask.dtype), rounding),
                height,
                height * width,
            )


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _lift_rows(
    rows: np.ndarray,
    layout: tuple[int, ...],
    lift: np.float32,
    white: np.float32,
    rounding: np.float32,
    first: int,
    end: int,
) -> None:
    """A curve that ends just short of white, so that nothing clips. Values past it stay."""
    top, channels = NEARLY_WHITE * white, len(layout)
    values = rows[first:end].reshape(-1)
    for i in range(len(values)):
        if channels % 2 or i % channels < channels - 1:
            value = np.float32(values[i])
            inside = min(max(value, np.float32(0)), top)
            values[i] = (
                value
                - inside
                + lift * inside * top / (top + (lift - np.float32(1)) * inside)
                + rounding
            )


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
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
                before += _LUMA[channel] * max(hazy[y, x, channel], 0)
                after += _LUMA[channel] * max(clear[y, x, channel], 0)
                brightest = max(brightest, hazy[y, x, channel])
            ratio = min(after / before, max(NEARLY_WHITE * white / brightest, 1))
            for channel in range(colours):
                clear[y, x, channel] = hazy[y, x, channel] * ratio + rounding


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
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
