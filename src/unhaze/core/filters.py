"""Edge-aware smoothing."""

import numba
import numpy as np


def smooth_within_edges(
    values: np.ndarray, weight: np.ndarray, guide: np.ndarray, *, reach_px: float, edge: float
) -> np.ndarray:
    """The weighted mean of H x W `values` over neighbours that no edge in `guide` cuts off.

    This is the recursive domain transform of Gastal and Oliveira (2011). `guide` is H x W x 3 in
    [0, 1], and a colour step of `edge` counts as `reach_px` of distance.
    """
    sums = np.stack([np.where(weight > 0, values, 0) * weight, weight], axis=-1).astype(np.float64)
    steps = [1 + reach_px / edge * np.abs(np.diff(guide, axis=axis)).sum(2) for axis in (1, 0)]
    for share in (0.87, 0.44, 0.22):
        across, down = (np.exp(-np.sqrt(2) / (reach_px * share) * step) for step in steps)
        _sweep_rows(sums, across)
        _sweep_rows(sums.transpose(1, 0, 2), down.T)
    return (sums[..., 0] / np.maximum(sums[..., 1], 1e-300)).astype(np.float32)


@numba.njit(cache=True, nogil=True)
def _sweep_rows(sums: np.ndarray, carry: np.ndarray) -> None:
    height, width, planes = sums.shape
    for y in range(height):
        for plane in range(planes):
            row = sums[y, :, plane]
            for x in range(1, width):
                row[x] += carry[y, x - 1] * (row[x - 1] - row[x])
            for x in range(width - 2, -1, -1):
                row[x] += carry[y, x] * (row[x + 1] - row[x])
