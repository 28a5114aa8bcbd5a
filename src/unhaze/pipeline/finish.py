"""What a photographer may want after any method: brightness, unchanged colour, a mask."""

from dataclasses import dataclass

import numba
import numpy as np

from unhaze.core.images import colour_channels, white_level
from unhaze.core.parallel import in_bands
from unhaze.core.resample import shrink

_LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)
_HALF_A_STOP = 2 ** (-0.5 / 2.2)
_MOST_LIFT = 3.0


def lift_to_keep_brightness(hazy: np.ndarray, clear: np.ndarray, *, enough: float) -> float:
    """The slope at black of a curve that brings the median within half a stop of the input's.

    Haze adds light, so taking it out darkens a picture. No median is raised above `enough`.
    """
    before, after = (float(np.median(np.tensordot(_LUMA, shrink(image, (96, 96)), 1))) for image in (hazy, clear))
    wanted = min(before * _HALF_A_STOP, enough)
    if after >= wanted:
        return 1.0
    return min(wanted * (1 - after) / max(after * (1 - wanted), 1e-6), _MOST_LIFT)


@dataclass(frozen=True)
class Finish:
    lift: float = 1.0
    luminance_only: bool = False

    def apply(self, hazy: np.ndarray, clear: np.ndarray, mask: np.ndarray | None = None) -> None:
        """Change `clear` in place. All three are H x W x C; a mask's first channel is used."""
        if self == Finish() and mask is None:
            return
        height, width, channels = clear.shape
        white, rounding = white_level(clear.dtype), 0.0 if clear.dtype.kind == "f" else 0.5
        settings = np.array([self.lift, white, rounding, 1 if mask is None else white_level(mask.dtype)], np.float32)
        arguments = (hazy, clear, mask, (0,) * colour_channels(channels), self.luminance_only, settings)
        in_bands(lambda *band: _finish_rows(*arguments, *band), height, height * width)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _finish_rows(
    hazy: np.ndarray, clear: np.ndarray, mask: np.ndarray | None, colours: tuple[int, ...],
    luminance_only: bool, settings: np.ndarray, first: int, end: int,
) -> None:  # fmt: skip
    lift, white, rounding, mask_white = settings
    zero, one = np.float32(0), np.float32(1)
    for y in range(first, end):
        for x in range(clear.shape[1]):
            ratio = zero
            if luminance_only:
                before = after = brightest = np.float32(1e-6)
                for channel in range(len(colours)):
                    before += _LUMA[channel] * hazy[y, x, channel]
                    after += _LUMA[channel] * _lifted(np.float32(clear[y, x, channel]), lift, white)
                    brightest = max(brightest, np.float32(hazy[y, x, channel]))
                ratio = min(after / before if before > 0 else one, max(white / brightest, one))
            share = one if mask is None else min(max(mask[y, x, 0] / mask_white, zero), one)
            for channel in range(len(colours)):
                source = np.float32(hazy[y, x, channel])
                value = source * ratio if luminance_only else _lifted(np.float32(clear[y, x, channel]), lift, white)
                clear[y, x, channel] = source + share * (value - source) + rounding


@numba.njit(inline="always", fastmath=True, error_model="numpy")
def _lifted(value: np.float32, lift: np.float32, white: np.float32) -> np.float32:
    """A curve through black and white, so that nothing clips. Values beyond them pass as they are."""
    inside = min(max(value, np.float32(0)), white)
    return value - inside + lift * inside * white / (white + (lift - np.float32(1)) * inside)
