"""The one pass over full-size pixels: enlarge the estimate, invert the haze, and store."""

import numba
import numpy as np

from unhaze.core import scattering
from unhaze.core.images import NEARLY_WHITE, storage_levels
from unhaze.core.parallel import in_bands
from unhaze.core.resample import taps

_unveil = numba.njit(scattering.unveil, inline="always")
_pixel_transmission = numba.njit(scattering.pixel_transmission, inline="always")

_ZERO, _ONE = np.float32(0), np.float32(1)
_LEAST_TRANSMISSION = np.float32(scattering.LEAST_TRANSMISSION)
# A value keeps at least this share of its distance from black, and from white, so none clips.
_SHADOW_KEPT, _HIGHLIGHT_KEPT = np.float32(0.03), np.float32(0.2)


def recover(
    image: np.ndarray,
    corner: tuple[int, int],
    *,
    frame: tuple[int, ...],
    coefficients: np.ndarray,
    airlight: np.ndarray,
    strength: float,
) -> np.ndarray:
    """Dehaze a contiguous H x W x C image, whose top left pixel is at `corner` of the frame.

    The 5 x h x w coefficients span the frame; `nn.auto.Estimate` defines them.
    """
    height, width, channels = image.shape
    clear = np.empty_like(image)
    settings = np.array([*airlight, strength, *storage_levels(image.dtype)], np.float32)
    rows, columns = (
        [table[start : start + length] for table in taps(small, full, linear=True)]
        for small, full, start, length in zip(
            coefficients.shape[1:], frame, corner, (height, width), strict=True
        )
    )
    arguments = (
        image.reshape(height, -1),
        (0,) * channels,
        coefficients,
        settings,
        *rows,
        *columns,
        clear.reshape(height, -1),
    )
    in_bands(lambda *band: _recover_rows(*arguments, *band), height, height * width)
    return clear


@numba.njit(inline="always", fastmath=True, error_model="numpy")
def _recover_value(
    hazy: np.float32, transmission: np.float32, airlight: np.float32, strength: np.float32
) -> np.float32:
    clear = _unveil(hazy, min(max(transmission, _LEAST_TRANSMISSION), _ONE), airlight)
    darkest = min(hazy, _SHADOW_KEPT * hazy)
    brightest = max(hazy, min(_ONE - _HIGHLIGHT_KEPT * (_ONE - hazy), NEARLY_WHITE))
    return hazy + strength * (min(max(clear, darkest), brightest) - hazy)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _recover_rows(
    image: np.ndarray, layout: tuple[int, ...], coefficients: np.ndarray, settings: np.ndarray,
    rows: np.ndarray, row_weights: np.ndarray, columns: np.ndarray, column_weights: np.ndarray,
    clear: np.ndarray, first: int, end: int,
) -> None:  # fmt: skip
    channels, width = len(layout), len(columns)
    light_red, light_green, light_blue, strength, white, rounding = settings
    scale = _ONE / white
    # Rows of coefficients at full width, kept for as long as output rows need them.
    widened = np.empty((2, 5, width), np.float32)
    held = np.full(2, -1)
    for y in range(first, end):
        for row in rows[y]:
            if held[row % 2] != row:
                held[row % 2] = row
                _widen(coefficients, row, columns, column_weights, widened[row % 2])
        above, below, part = widened[rows[y, 0] % 2], widened[rows[y, 1] % 2], row_weights[y, 1]

        source, target = image[y], clear[y]
        for x in range(width):
            at = x * channels
            red = green = blue = np.float32(source[at]) * scale
            if channels >= 3:
                green, blue = np.float32(source[at + 1]) * scale, np.float32(source[at + 2]) * scale
            slopes = (
                _between(above[1, x], below[1, x], part),
                _between(above[2, x], below[2, x], part),
                _between(above[3, x], below[3, x], part),
            )
            level, curve = (
                _between(above[0, x], below[0, x], part),
                _between(above[4, x], below[4, x], part),
            )
            shared = _pixel_transmission(level, slopes, (red, green, blue))
            target[at] = (
                _recover_value(red, shared + curve * red, light_red, strength) * white + rounding
            )
            if channels >= 3:
                target[at + 1] = (
                    _recover_value(green, shared + curve * green, light_green, strength) * white
                    + rounding
                )
                target[at + 2] = (
                    _recover_value(blue, shared + curve * blue, light_blue, strength) * white
                    + rounding
                )
            if channels % 2 == 0:
                target[at + channels - 1] = source[at + channels - 1]


@numba.njit(fastmath=True)
def _widen(
    coefficients: np.ndarray,
    row: int,
    columns: np.ndarray,
    weights: np.ndarray,
    widened: np.ndarray,
) -> None:
    for x in range(len(columns)):
        before, after, part = columns[x, 0], columns[x, 1], weights[x, 1]
        for plane in range(5):
            widened[plane, x] = _between(
                coefficients[plane, row, before], coefficients[plane, row, after], part
            )


@numba.njit(inline="always", fastmath=True)
def _between(first: np.float32, second: np.float32, part: np.float32) -> np.float32:
    return first + (second - first) * part
