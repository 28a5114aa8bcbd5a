"""Edge-aware filters from the part of OpenCV that only its contrib wheels have."""

from typing import Any

import cv2
import numpy as np

from unhaze.core.errors import UnhazeError


def ximgproc() -> Any:
    """All OpenCV wheels install as `cv2`, so a later one can take this away."""
    if not hasattr(getattr(cv2, "ximgproc", None), "createSuperpixelSLIC"):
        raise UnhazeError(
            "another OpenCV package has replaced the one that unhaze needs; run:"
            " pip install --force-reinstall --no-deps opencv-contrib-python-headless"
        )
    return cv2.ximgproc


def smooth_within_edges(
    values: np.ndarray, weight: np.ndarray, guide: np.ndarray, *, reach_px: float, edge: float
) -> np.ndarray:
    """The weighted mean of H x W `values` over neighbours that no edge in `guide` cuts off.

    This is the recursive domain transform of Gastal and Oliveira (2011). `guide` is float32 in
    [0, 1], and a colour step of `edge` counts as `reach_px` of distance.
    """
    # The large factor keeps a weight that has crossed many edges within float32's range.
    weight = weight * np.float32(1e30)
    sums = np.dstack([np.where(weight > 0, values, 0) * weight, weight]).astype(np.float32)
    for share in (0.87, 0.44, 0.22):
        sums = ximgproc().dtFilter(
            guide, sums, reach_px * share, edge * share, mode=ximgproc().DTF_RF, numIters=1
        )
    return sums[..., 0] / np.maximum(sums[..., 1], 1e-37)
