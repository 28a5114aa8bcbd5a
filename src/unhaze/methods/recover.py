"""The one pass over full-size pixels: enlarge the estimate, invert the haze, and store."""

import numba
import numpy as np

from unhaze.core import scattering
from unhaze.core.images import white_level
from unhaze.core.parallel import in_bands
from unhaze.core.resample import taps

_unveil = numba.njit(scattering.unveil, inline="always")
_pixel_transmission = numba.njit(scattering.pixel_transmission, inline="always")

_ZERO, _ONE = np.float32(0), np.float32(1)
_LEAST_TRANSMISSION = np.float32(scattering.LEAST_TRANSMISSION)
# A value keeps at least this share of its distance from black, and from white, so none clips.
_SHADOW_KEPT, _HIGHLIGHT_KEPT = np.float32(0.03), np.float32(0.2)


def recover(image: np.ndarray, corner: tuple[int, int], *, frame: tuple[int, ...], coefficients: np.ndarray, airlight: np.ndarray, strength: float) -> np.ndarray:
    """Dehaze a contiguous H x W x C image, whose top left pixel is at `corner` of the frame.

    The 5 x h x w coefficients span the frame; `nn.auto.Estimate` defines them.
    """
    height, width, channels = image.shape
    clear = np.empty_like(image)
    white, rounding = white_level(image.dtype), 0.0 if image.dtype.kind == "f" else 0.5
    settings = np.array([*airlight, strength, white, rounding], np.float32)
    rows, columns = (
        [table[start : start + length] for table in taps(small, full)]
        for small, full, start, length in zip(coefficients.shape[1:], frame, corner, (height, width), strict=True)
    )
    arguments = (image.reshape(height, -1), (0,) * channels, coefficients, settings, *rows, *columns, clear.reshape(height, -1))
    in_bands(lambda *band: _recover_rows(*arguments, *band), height, height * width)
    return clear


@numba.njit(inline="always", fastmath=True, error_model="numpy")
def _recover_value(hazy: np.float32, transmission: np.float32, airlight: np.float32, strength: np.float32) -> np.float32:
    clear = _unveil(hazy, min(max(transmission, _LEAST_TRANSMISSION), _ONE), airlight)
    darkest, brightest = min(hazy, _SHADOW_KEPT * hazy), max(hazy, _ONE - _HIGHLIGHT_KEPT * (_ONE - hazy))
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
    widened = np.empty((rows.shape[1], 5, width), np.float32)
    held = np.full(rows.shape[1], -1)
    line = np.empty((5, width), np.float32)
    for y in range(first, end):
        line[:] = 0
        for tap in range(rows.shape[1]):
            row, slot = rows[y, tap], rows[y, tap] % len(held)
            if held[slot] != row:
                held[slot] = row
                _widen(coefficients, row, columns, column_weights, widened[slot])
            _add_scaled(line.reshape(-1), widened[slot].reshape(-1), row_weights[y, tap])

        source, target = image[y], clear[y]
        for x in range(width):
            at = x * channels
            red = green = blue = np.float32(source[at]) * scale
            if channels >= 3:
                green, blue = np.float32(source[at + 1]) * scale, np.float32(source[at + 2]) * scale
            shared = _pixel_transmission(line[0, x], (line[1, x], line[2, x], line[3, x]), (red, green, blue))
            curve = line[4, x]
            target[at] = _recover_value(red, shared + curve * red, light_red, strength) * white + rounding
            if channels >= 3:
                target[at + 1] = _recover_value(green, shared + curve * green, light_green, strength) * white + rounding
                target[at + 2] = _recover_value(blue, shared + curve * blue, light_blue, strength) * white + rounding
            if channels % 2 == 0:
                target[at + channels - 1] = source[at + channels - 1]


@numba.njit(fastmath=True)
def _widen(coefficients: np.ndarray, row: int, columns: np.ndarray, weights: np.ndarray, widened: np.ndarray) -> None:
    for x in range(len(columns)):
        for plane in range(5):
            widened[plane, x] = weights[x, 0] * coefficients[plane, row, columns[x, 0]]
        for tap in range(1, columns.shape[1]):
            for plane in range(5):
                widened[plane, x] += weights[x, tap] * coefficients[plane, row, columns[x, tap]]


@numba.njit(fastmath=True)
def _add_scaled(total: np.ndarray, values: np.ndarray, weight: np.float32) -> None:
    for i in range(len(total)):
        total[i] += weight * values[i]
