"""Signed disparity from optical flow, which needs neither a search range nor aligned rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from unhaze.geometry.scaling import reduced

FLOW_SIDE_PX, LEAST_SIDE_PX = 960, 32
LEAST_RELIEF_SHARE = 0.003


@dataclass(frozen=True)
class Flow:
    """From the left view to the right, in the pixels of `views`."""

    views: Sequence[np.ndarray]
    disparity_px: np.ndarray
    row_error_px: np.ndarray
    round_trip_px: np.ndarray  # how far from its start the flow back ends
    textured: np.ndarray

    @property
    def reliable(self) -> np.ndarray:
        return self.textured & (self.round_trip_px < 0.7)

    @property
    def has_relief(self) -> bool:
        """False for one picture given twice, even shifted."""
        values = self.disparity_px[self.reliable]
        least_px = LEAST_RELIEF_SHARE * self.disparity_px.shape[1]
        return values.size > 0 and np.ptp(np.percentile(values, [2, 98])) > least_px

    @property
    def looks_swapped(self) -> bool:
        return self.ground_lean < -0.25

    @property
    def ground_lean(self) -> float:
        """From -1 to 1. The ground is nearer than the horizon, so swapped eyes make it negative."""
        values, rows = self.disparity_px[self.reliable], np.nonzero(self.reliable)[0]
        if values.size < 2 or values.std() < 0.1 or rows.std() == 0:
            return 0.0
        return float(np.corrcoef(rows, values)[0, 1])


def dense_flow(view: np.ndarray, other: np.ndarray, *, fine: bool = False) -> np.ndarray:
    """Dense inverse search (Kroeger et al., 2016). Unless `fine`, it stops at half size."""
    greys = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (view, other))
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    if fine:
        matcher.setFinestScale(0)
    return matcher.calc(*greys, None)  # type: ignore[call-overload]


def checked_flow(left: np.ndarray, right: np.ndarray, *, fine: bool = False) -> Flow:
    """Of RGB uint8 views of at least `LEAST_SIDE_PX` a side."""
    forward, backward = dense_flow(left, right, fine=fine), dense_flow(right, left, fine=fine)
    rows, columns = np.indices(left.shape[:2], np.float32)
    places = columns + forward[..., 0], rows + forward[..., 1]
    round_trip = forward + cv2.remap(backward, *places, cv2.INTER_LINEAR)
    textured = cv2.blur(np.abs(cv2.Sobel(left[..., 1], cv2.CV_32F, 1, 0)), (7, 7)) > 8
    miss_px = np.hypot(round_trip[..., 0], round_trip[..., 1])
    return Flow((left, right), -forward[..., 0], forward[..., 1], miss_px, textured)


def reduced_flow(views: Sequence[np.ndarray]) -> Flow | None:
    """At no more than `FLOW_SIDE_PX` a side. None if the views are then too small."""
    left, right = (reduced(view, FLOW_SIDE_PX / max(view.shape)) for view in views)
    return checked_flow(left, right, fine=True) if min(left.shape[:2]) >= LEAST_SIDE_PX else None
