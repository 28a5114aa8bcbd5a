"""The one pass over full-size pixels: enlarge the estimate, invert the haze, and store."""

from typing import NamedTuple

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

# A grid's rows above and below a pixel, at full width, and how far it lies between them.
_Rows = tuple[np.ndarray, np.ndarray, np.float32]


class _Grid(NamedTuple):
    """Small planes, and the two cells that each full-size row and column lies between."""

    planes: np.ndarray
    rows: np.ndarray
    row_weights: np.ndarray
    columns: np.ndarray
    column_weights: np.ndarray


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

    The coefficients and the airlight are maps that span the frame. `NetworkOutput` defines them.
    """
    height, width, channels = image.shape
    clear = np.empty_like(image)
    settings = np.array([strength, *storage_levels(image.dtype)], np.float32)

    def grid(planes: np.ndarray) -> _Grid:
        rows, columns = (
            [table[start : start + length] for table in taps(small, full, linear=True)]
            for small, full, start, length in zip(
                planes.shape[1:], frame, corner, (height, width), strict=True
            )
        )
        return _Grid(planes, *rows, *columns)

    arguments = (
        image.reshape(height, -1),
        (0,) * channels,
        grid(coefficients),
        grid(airlight),
        settings,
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
    image: np.ndarray, layout: tuple[int, ...], coefficients: _Grid, airlight: _Grid,
    settings: np.ndarray, clear: np.ndarray, first: int, end: int,
) -> None:  # fmt: skip
    channels, width = len(layout), len(coefficients.columns)
    strength, white, rounding = settings
    scale = _ONE / white
    # Rows of the two grids at full width, kept for as long as output rows need them.
    widened, held = np.empty((2, 5, width), np.float32), np.full(2, -1)
    widened_light, held_light = np.empty((2, 3, width), np.float32), np.full(2, -1)
    for y in range(first, end):
        k = _rows_around(coefficients, y, widened, held)
        light = _rows_around(airlight, y, widened_light, held_light)
        source, target = image[y], clear[y]
        for x in range(width):
            at = x * channels
            red = green = blue = np.float32(source[at]) * scale
            if channels >= 3:
                green, blue = np.float32(source[at + 1]) * scale, np.float32(source[at + 2]) * scale
            slopes, curve = (_at(k, 1, x), _at(k, 2, x), _at(k, 3, x)), _at(k, 4, x)
            shared = _pixel_transmission(_at(k, 0, x), slopes, (red, green, blue))
            value = _recover_value(red, shared + curve * red, _at(light, 0, x), strength)
            target[at] = value * white + rounding
            if channels >= 3:
                value = _recover_value(green, shared + curve * green, _at(light, 1, x), strength)
                target[at + 1] = value * white + rounding
                value = _recover_value(blue, shared + curve * blue, _at(light, 2, x), strength)
                target[at + 2] = value * white + rounding
            if channels % 2 == 0:
                target[at + channels - 1] = source[at + channels - 1]


@numba.njit(fastmath=True)
def _rows_around(grid: _Grid, y: int, widened: np.ndarray, held: np.ndarray) -> _Rows:
    for row in grid.rows[y]:
        if held[row % 2] != row:
            held[row % 2] = row
            for plane in range(len(grid.planes)):
                cells, target = grid.planes[plane, row], widened[row % 2, plane]
                for x in range(len(target)):
                    before, after = cells[grid.columns[x, 0]], cells[grid.columns[x, 1]]
                    target[x] = _between(before, after, grid.column_weights[x, 1])
    return widened[grid.rows[y, 0] % 2], widened[grid.rows[y, 1] % 2], grid.row_weights[y, 1]


@numba.njit(inline="always", fastmath=True)
def _at(rows: _Rows, plane: int, x: int) -> np.float32:
    return _between(rows[0][plane, x], rows[1][plane, x], rows[2])


@numba.njit(inline="always", fastmath=True)
def _between(first: np.float32, second: np.float32, part: np.float32) -> np.float32:
    return first + (second - first) * part
