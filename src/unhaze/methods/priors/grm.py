"""Gradient residual minimisation: recover the scene, but add no edge that the input lacks.

Both of its steps are solved by Chambolle and Pock's primal-dual method, on flattened planes with
a frame of one pixel, so that each pass is one loop that vectorises.
"""

import numba
import numpy as np

from unhaze.methods.adapter import Photo, Restored
from unhaze.methods.priors import dcp
from unhaze.methods.priors.parts import grey_of

LEAST_TRANSMISSION = 0.3
CURVATURE_WEIGHT, SLOPE_WEIGHT = np.float32(0.5), np.float32(0.05)
EDGE_BETA, EDGE_GAMMA = 9.0, 0.85
RESIDUAL_WEIGHT = np.float32(0.1)
REFINING_STEPS, RECOVERY_STEPS = 300, 500

_ONE, _TWO = np.float32(1), np.float32(2)
# Primal and dual step lengths. Their product times the operator's squared norm is at most 1.
_REFINE_PRIMAL, _REFINE_DUAL = np.float32(0.05), np.float32(1 / 12 / 0.05)
_RECOVER_PRIMAL, _RECOVER_DUAL = np.float32(0.2), np.float32(1 / 8 / 0.2)
_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def restore(photo: Photo) -> Restored:
    rough, airlight = dcp.estimate(photo)
    transmission = refine(rough, grey_of(photo.planes)).clip(LEAST_TRANSMISSION, 1)
    plain = photo.unveiled(transmission, airlight).planes
    changes = [flatten_change(change, transmission) for change in plain - photo.planes]
    return Restored(photo.planes + changes, transmission, airlight)


def refine(rough: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Fit `rough` in L1 under total generalised variation, which is cheap across `grey`'s edges."""
    dx, dy = (np.diff(grey, axis=axis, append=grey.take([-1], axis)) for axis in (1, 0))
    steepness = np.hypot(dx, dy)
    easing = (np.exp(-EDGE_BETA * steepness**EDGE_GAMMA) - 1) / (steepness**2 + 1e-12)
    tensor = [
        _framed(part) for part in (1 + easing * dx * dx, easing * dx * dy, 1 + easing * dy * dy)
    ]
    target, inside, row = _framed(rough), _framed(np.ones_like(rough)), rough.shape[1] + 2
    # Transmission and its two slopes; the same, extrapolated; then the duals.
    primal = np.stack([target, 0 * target, 0 * target])
    ahead, slope_dual, curvature_dual = primal.copy(), 0 * primal[:2], np.stack([0 * target] * 4)
    flux = np.zeros_like(slope_dual)
    for _ in range(REFINING_STEPS):
        _raise_slope_dual(*ahead, *tensor, inside, *slope_dual, *flux, row)
        for axis in (0, 1):
            duals = curvature_dual[2 * axis : 2 * axis + 2]
            _raise_dual(ahead[1 + axis], inside, *duals, _REFINE_DUAL, CURVATURE_WEIGHT, row)
            _lower_slope(primal[1 + axis], ahead[1 + axis], flux[axis], *duals, row)
        _lower_transmission(primal[0], ahead[0], target, *flux, row)
    return _unframed(primal[0], row)


def flatten_change(change: np.ndarray, transmission: np.ndarray) -> np.ndarray:
    """Minimise `(transmission (x - change))² / 2 + RESIDUAL_WEIGHT |gradient of x|`."""
    target, trust, row = _framed(change), _framed(transmission**2), change.shape[1] + 2
    inside = _framed(np.ones_like(change))
    solution, ahead, duals = target.copy(), target.copy(), np.stack([0 * target] * 2)
    for _ in range(RECOVERY_STEPS):
        _raise_dual(ahead, inside, *duals, _RECOVER_DUAL, RESIDUAL_WEIGHT, row)
        _lower_change(solution, ahead, target, trust, *duals, row)
    return _unframed(solution, row)


def _framed(plane: np.ndarray) -> np.ndarray:
    return np.pad(plane.astype(np.float32), 1).ravel()


def _unframed(flat: np.ndarray, row: int) -> np.ndarray:
    return flat.reshape(-1, row)[1:-1, 1:-1]


@_kernel
def _raise_dual(
    values: np.ndarray, inside: np.ndarray, across: np.ndarray, down: np.ndarray,
    step: np.float32, bound: np.float32, row: int,
) -> None:  # fmt: skip
    right, below, has_right, has_below = values[1:], values[row:], inside[1:], inside[row:]
    for i in range(len(below)):
        x = across[i] + step * (right[i] - values[i]) * inside[i] * has_right[i]
        y = down[i] + step * (below[i] - values[i]) * inside[i] * has_below[i]
        scale = bound / max(bound, np.sqrt(x * x + y * y))
        across[i], down[i] = x * scale, y * scale


@_kernel
def _raise_slope_dual(
    values: np.ndarray, slope_x: np.ndarray, slope_y: np.ndarray,
    xx: np.ndarray, xy: np.ndarray, yy: np.ndarray, inside: np.ndarray,
    across: np.ndarray, down: np.ndarray, flux_x: np.ndarray, flux_y: np.ndarray, row: int,
) -> None:  # fmt: skip
    right, below, has_right, has_below = values[1:], values[row:], inside[1:], inside[row:]
    for i in range(len(below)):
        gap_x = (right[i] - values[i] - slope_x[i]) * has_right[i]
        gap_y = (below[i] - values[i] - slope_y[i]) * has_below[i]
        x = across[i] + _REFINE_DUAL * (xx[i] * gap_x + xy[i] * gap_y)
        y = down[i] + _REFINE_DUAL * (xy[i] * gap_x + yy[i] * gap_y)
        scale = SLOPE_WEIGHT / max(SLOPE_WEIGHT, np.sqrt(x * x + y * y))
        across[i], down[i] = x * scale, y * scale
    for i in range(len(below)):
        flux_x[i] = (xx[i] * across[i] + xy[i] * down[i]) * has_right[i]
        flux_y[i] = (xy[i] * across[i] + yy[i] * down[i]) * has_below[i]


@_kernel
def _lower_slope(
    slope: np.ndarray, ahead: np.ndarray, flux: np.ndarray, across: np.ndarray, down: np.ndarray,
    row: int,
) -> None:  # fmt: skip
    for i in range(np.uint64(row), np.uint64(len(slope))):
        move = _REFINE_PRIMAL * (flux[i] + _divergence(across, down, i, row))
        slope[i], ahead[i] = slope[i] + move, slope[i] + _TWO * move


@_kernel
def _lower_transmission(
    values: np.ndarray, ahead: np.ndarray, target: np.ndarray, across: np.ndarray, down: np.ndarray,
    row: int,
) -> None:  # fmt: skip
    for i in range(np.uint64(row), np.uint64(len(values))):
        moved = values[i] + _REFINE_PRIMAL * _divergence(across, down, i, row)
        moved -= min(max(moved - target[i], -_REFINE_PRIMAL), _REFINE_PRIMAL)
        values[i], ahead[i] = moved, _TWO * moved - values[i]


@_kernel
def _lower_change(
    values: np.ndarray, ahead: np.ndarray, target: np.ndarray, trust: np.ndarray,
    across: np.ndarray, down: np.ndarray, row: int,
) -> None:  # fmt: skip
    for i in range(np.uint64(row), np.uint64(len(values))):
        pull = trust[i] * target[i] + _divergence(across, down, i, row)
        moved = (values[i] + _RECOVER_PRIMAL * pull) / (_ONE + _RECOVER_PRIMAL * trust[i])
        values[i], ahead[i] = moved, _TWO * moved - values[i]


@numba.njit(inline="always", fastmath=True)
def _divergence(across: np.ndarray, down: np.ndarray, i: int, row: int) -> np.float32:
    # Unsigned indices spare Numba its test for negative ones, which would stop it vectorising.
    return across[i] - across[i - np.uint64(1)] + down[i] - down[i - np.uint64(row)]
