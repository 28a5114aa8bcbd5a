"""What dehazing does to a pair as a pair: can it be matched, and do its eyes agree?"""

import math
from collections.abc import Sequence

import numpy as np

from unhaze.geometry.matching import semi_global
from unhaze.geometry.reprojection import fill_from_behind, matching_columns, reproject

BAD_PX, BAD_SHARE = 3.0, 0.05


class StereoJudge:
    """Scores pairs of one scene, at the left pixels whose disparity was measured and is in view."""

    def __init__(
        self, clear: Sequence[np.ndarray], disparity_px: np.ndarray, filled: np.ndarray
    ) -> None:
        columns, inside = matching_columns(disparity_px)
        in_front_px = np.take_along_axis(reproject(disparity_px), columns, 1)
        self._left = np.nonzero(inside & ~filled & (in_front_px <= disparity_px + 1))
        self._right = self._left[0], columns[self._left]
        self._truth_px = disparity_px[self._left]
        self._clear_gap = self._gap(clear)

    def score(self, views: Sequence[np.ndarray]) -> dict[str, float]:
        """`bad_matches` is KITTI's D1 percentage. `disagreement` is in code values.

        It compares the eyes' errors, so what the cameras see differently in clear air cancels.
        """
        if not self._truth_px.size:
            return dict.fromkeys(("bad_matches", "disparity_error_px", "disagreement"), math.nan)
        least_px, most_px = np.percentile(self._truth_px, [0.1, 99.9])
        matched = semi_global(views[0], views[1], min(int(least_px), 0), int(most_px) + 8)
        error_px = np.abs(np.nan_to_num(fill_from_behind(matched)[self._left]) - self._truth_px)
        is_bad = error_px > np.maximum(BAD_PX, BAD_SHARE * np.abs(self._truth_px))
        return {
            "bad_matches": 100 * float(is_bad.mean()),
            "disparity_error_px": float(error_px.mean()),
            "disagreement": float(np.abs(self._gap(views) - self._clear_gap).mean()),
        }

    def _gap(self, views: Sequence[np.ndarray]) -> np.ndarray:
        return views[0][self._left].astype(np.int16) - views[1][self._right]
