"""Edge-preserving smoothing by weighted least squares."""

import numba
import numpy as np

from unhaze.geometry.contrib import smooth_within_edges

STEPS = 100
_FLAT_VARIANCE = 1e-5


def smooth(values: np.ndarray, trust: np.ndarray, grey: np.ndarray, stiffness: float) -> np.ndarray:
    """Minimise `trust (x - values)² + stiffness (step in x)² / (step in grey)²` over the frame.

    A recursive filter of the same reach comes close, and conjugate gradients go on from there.
    """
    reach_px = (stiffness / _FLAT_VARIANCE / max(float(trust.mean()), 1e-3)) ** 0.5 / 2
    start = smooth_within_edges(values, trust, grey[..., None], reach_px=reach_px, edge=0.3)
    # A frame of zeros spares the solver its edge cases. Each link is to the pixel before.
    across, down = (
        np.pad(stiffness / (np.diff(grey, axis=axis) ** 2.0 + _FLAT_VARIANCE), padding)
        for axis, padding in ((1, [(1, 1), (2, 1)]), (0, [(2, 1), (1, 1)]))
    )
    across, down, trust, wanted, solution = (
        plane.astype(np.float64).ravel()
        for plane in (across, down, *(np.pad(p, 1) for p in (trust, trust * values, start)))
    )
    _conjugate_gradients(across, down, trust, wanted, solution, grey.shape[1] + 2, STEPS)
    return solution.reshape(-1, grey.shape[1] + 2)[1:-1, 1:-1].astype(np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _conjugate_gradients(
    across: np.ndarray, down: np.ndarray, trust: np.ndarray, wanted: np.ndarray,
    solution: np.ndarray, stride: int, steps: int,
) -> None:  # fmt: skip
    """Preconditioned by an incomplete Cholesky factor, whose inverse diagonal is `pivots`."""
    # Unsigned indices spare Numba its test for negative ones, which would stop it vectorising.
    row, one, end = np.uint64(stride), np.uint64(1), np.uint64(len(trust) - stride)
    diagonal, pivots, residual, eased, direction, pushed = np.zeros((6, len(trust)))
    for i in range(row, end):
        diagonal[i] = trust[i] + across[i] + across[i + one] + down[i] + down[i + row] + 1e-12
        taken = across[i] ** 2 * pivots[i - one] + down[i] ** 2 * pivots[i - row]
        pivots[i] = 1 / (diagonal[i] - taken)
        residual[i] = wanted[i] - _product(diagonal, across, down, solution, i, row)

    progress = 1.0
    for _ in range(steps):
        last = 0.0
        for i in range(row, end):
            earlier = down[i] * eased[i - row] + across[i] * last
            eased[i] = last = (residual[i] + earlier) * pivots[i]
        before, progress = progress, 1e-30
        for i in range(row, end):
            j = end + row - one - i
            later = down[j + row] * eased[j + row] + across[j + one] * last
            eased[j] = last = eased[j] + later * pivots[j]
            progress += last * residual[j]
        for i in range(row, end):
            direction[i] = eased[i] + progress / before * direction[i]
        curvature = 1e-30
        for i in range(row, end):
            pushed[i] = _product(diagonal, across, down, direction, i, row)
            curvature += pushed[i] * direction[i]
        for i in range(row, end):
            solution[i] += progress / curvature * direction[i]
            residual[i] -= progress / curvature * pushed[i]


@numba.njit(inline="always", fastmath=True)
def _product(
    diagonal: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    x: np.ndarray,
    i: int,
    row: np.uint64,
) -> float:
    one = np.uint64(1)
    sideways = across[i] * x[i - one] + across[i + one] * x[i + one]
    return diagonal[i] * x[i] - sideways - down[i] * x[i - row] - down[i + row] * x[i + row]
