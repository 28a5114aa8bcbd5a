"""The full-size pass: enlarge the estimate, set noise aside, invert the haze."""

from typing import NamedTuple

import numba
import numpy as np

from unhaze.auto.denoise import REACH_PX, NoiseLevel, find_noise
from unhaze.auto.noise import WIDE_PX
from unhaze.core.compiled import FAST, allow_in_kernels
from unhaze.core.images import storage_levels
from unhaze.core.parallel import in_bands
from unhaze.core.resample import taps
from unhaze.core.scattering import LEAST_TRANSMISSION, pixel_transmission, unveil
from unhaze.core.tone import unclipped

allow_in_kernels(pixel_transmission, unclipped, unveil)

_ONE, _LEAST_TRANSMISSION = np.float32(1), np.float32(LEAST_TRANSMISSION)

# Stands for a transparent pixel. It is so far from any colour that nothing near it counts as noise.
_HIDDEN = np.float32(-100)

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
    strength: float = 1.0,
    noise: NoiseLevel,
    noise_kept: float = 1.0,
) -> np.ndarray:
    """Dehaze a contiguous H x W x C image, whose top left pixel is at `corner` of the frame.

    The coefficients and the airlight are maps that span the frame. `NetworkOutput` defines them.
    The scene's contrast is divided by the transmission, and `noise` is multiplied by it and by
    `noise_kept`.
    """
    height, width, channels = image.shape
    clear = np.empty_like(image)
    settings = np.array([strength, noise_kept, *storage_levels(image.dtype), *noise], np.float32)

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


@numba.njit(cache=True, nogil=True, **FAST)
def _recover_rows(
    image: np.ndarray, layout: tuple[int, ...], coefficients: _Grid, airlight: _Grid,
    settings: np.ndarray, clear: np.ndarray, first: int, end: int,
) -> None:  # fmt: skip
    channels, width = len(layout), len(coefficients.columns)
    strength, kept, white, rounding = settings[:4]
    reach = REACH_PX if settings[4:].any() else 0
    # Rows of the two grids at full width, kept for as long as output rows need them.
    widened, held = np.empty((2, 5, width), np.float32), np.full(2, -1)
    widened_light, held_light = np.empty((2, 3, width), np.float32), np.full(2, -1)
    window = np.empty((3, WIDE_PX, width + 2 * REACH_PX), np.float32)
    sums, noise = np.empty((8, window.shape[2]), np.float32), np.zeros((3, width), np.float32)
    for y in range(first - 2 * reach, end):
        slot = (y + reach) % WIDE_PX if reach else 0
        _load_row(image[min(max(y + reach, 0), len(image) - 1)], layout, _ONE / white, window, slot)
        if y < first:
            continue
        if reach:
            find_noise(window, y, settings[4:], sums, noise)
            slot = y % WIDE_PX
        k = _rows_around(coefficients, y, widened, held)
        light = _rows_around(airlight, y, widened_light, held_light)
        source, target = image[y], clear[y]
        for x in range(width):
            at = x + REACH_PX
            hazy = window[0, slot, at], window[1, slot, at], window[2, slot, at]
            quiet = hazy[0] - noise[0, x], hazy[1] - noise[1, x], hazy[2] - noise[2, x]
            slopes, curve = (_at(k, 1, x), _at(k, 2, x), _at(k, 3, x)), _at(k, 4, x)
            shared = pixel_transmission(_at(k, 0, x), slopes, quiet)
            at = x * channels
            red = _recovered(hazy[0], quiet[0], shared, curve, _at(light, 0, x), strength, kept)
            target[at] = red * white + rounding
            if channels >= 3:
                green = _recovered(
                    hazy[1], quiet[1], shared, curve, _at(light, 1, x), strength, kept
                )
                blue = _recovered(
                    hazy[2], quiet[2], shared, curve, _at(light, 2, x), strength, kept
                )
                target[at + 1], target[at + 2] = green * white + rounding, blue * white + rounding
            if channels % 2 == 0:
                for channel in range(channels - 1 if source[at + channels - 1] else 0, channels):
                    target[at + channel] = source[at + channel]


@numba.njit(inline="always", **FAST)
def _recovered(
    hazy: np.float32, quiet: np.float32, shared: np.float32, curve: np.float32,
    airlight: np.float32, strength: np.float32, kept: np.float32,
) -> np.float32:  # fmt: skip
    transmission = min(max(shared + curve * quiet, _LEAST_TRANSMISSION), _ONE)
    clear = unveil(quiet, transmission, airlight) + (hazy - quiet) * transmission * kept
    return hazy + strength * (unclipped(clear, hazy) - hazy)


@numba.njit(**FAST)
def _load_row(
    row: np.ndarray, layout: tuple[int, ...], scale: np.float32, window: np.ndarray, slot: int
) -> None:
    channels = len(layout)
    step = 1 if channels >= 3 else 0
    red, green, blue = window[0, slot], window[1, slot], window[2, slot]
    for x in range(len(red) - 2 * REACH_PX):
        red[x + REACH_PX] = np.float32(row[x * channels]) * scale
        green[x + REACH_PX] = np.float32(row[x * channels + step]) * scale
        blue[x + REACH_PX] = np.float32(row[x * channels + 2 * step]) * scale
    if channels % 2 == 0:
        for x in range(len(red) - 2 * REACH_PX):
            if row[x * channels + channels - 1] == 0:
                red[x + REACH_PX] = green[x + REACH_PX] = blue[x + REACH_PX] = _HIDDEN
    for plane in (red, green, blue):
        for x in range(REACH_PX):
            plane[x], plane[-1 - x] = plane[REACH_PX], plane[-1 - REACH_PX]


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
