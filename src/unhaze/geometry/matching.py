"""Matching a clear pair, with no calibration."""

from dataclasses import dataclass

import cv2
import numpy as np

from unhaze.geometry.contrib import smooth_within_edges
from unhaze.geometry.flow import LEAST_SIDE_PX, checked_flow, dense_flow
from unhaze.geometry.reprojection import at_matches, fill_from_behind
from unhaze.geometry.sky import find_sky

MATCHING_SIDE_PX = 1024
LEAST_MATCHED_SHARE = 0.35
LEAST_PARALLAX_PX = 2.0


@dataclass(frozen=True)
class MatchedPair:
    views: np.ndarray  # 2 x H x W x 3 uint8: rows aligned, left eye first
    measured_px: np.ndarray  # 2 x H x W: left column minus right column; NaN where unsure
    skies: np.ndarray  # 2 x H x W bool
    looked_swapped: bool  # as the views were given
    row_shift_px: np.ndarray  # how far below each aligned pixel the given right view had it
    farthest_px: float
    nearest_px: float

    @property
    def has_relief(self) -> bool:
        return self.nearest_px - self.farthest_px >= LEAST_PARALLAX_PX

    @property
    def horizon_px(self) -> float:
        return guess_horizon_px(self.farthest_px, self.nearest_px)

    def dense_px(self) -> np.ndarray:
        eyes = zip(self.views, self.measured_px, self.skies, strict=True)
        return np.stack([densify(*eye, self.horizon_px) for eye in eyes])


def guess_horizon_px(farthest_px: float, nearest_px: float) -> float:
    """The disparity of the sky, a little beyond the farthest thing. On a parallel rig it is 0."""
    if -1 < farthest_px < 0.15 * nearest_px:
        return 0.0
    return farthest_px - 0.03 * (nearest_px - farthest_px)


def match_pair(left: np.ndarray, right: np.ndarray, *, may_swap: bool = True) -> MatchedPair | None:
    """Match two RGB uint8 views. None means that too little of them can be matched."""
    if min(left.shape[:2]) < LEAST_SIDE_PX:
        return None
    flow = checked_flow(left, right)
    if flow.reliable.mean() < LEAST_MATCHED_SHARE / 2:
        return None
    row_shift_px = _row_shift(flow.row_error_px, flow.reliable)
    right = shift_rows(right, row_shift_px, cv2.INTER_CUBIC)
    rough, swapped = flow.disparity_px[flow.reliable], flow.looks_swapped
    if swapped and may_swap:
        left, right, rough = right, left, -rough
    low, high = np.percentile(rough, [0.2, 99.8])
    search = int(low - 0.15 * (high - low)) - 4, int(high + 0.4 * (high - low)) + 8

    from_left = _vetoed_by_flow(left, right, *search)
    from_right = _vetoed_by_flow(right[:, ::-1], left[:, ::-1], *search)[:, ::-1]
    measured = np.stack(
        [_consistent(from_left, from_right, -1), _consistent(from_right, from_left, 1)]
    )
    skies = np.stack([find_sky(left), find_sky(right)])
    ground = measured[~skies]
    if np.isfinite(ground).sum() <= LEAST_MATCHED_SHARE * ground.size:
        return None
    farthest, nearest = np.nanpercentile(ground, [0.5, 99]).tolist()
    views = np.stack([left, right])
    return MatchedPair(views, measured, skies, swapped, row_shift_px, farthest, nearest)


def shift_rows(planes: np.ndarray, shift_px: np.ndarray, interpolation: int) -> np.ndarray:
    """Take each pixel from `shift_px` below it."""
    if not shift_px.any():
        return planes
    rows, columns = np.indices(shift_px.shape, np.float32)
    places = np.stack([columns, rows + shift_px], axis=-1)
    return cv2.remap(planes, places, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def _row_shift(row_error_px: np.ndarray, reliable: np.ndarray) -> np.ndarray:
    rows, columns = np.indices(reliable.shape, np.float32)
    terms = np.stack([np.ones_like(rows), rows, columns, rows * columns / rows.size], axis=-1)
    samples, errors = terms[reliable][::7], row_error_px[reliable][::7]
    kept = np.ones(len(errors), bool)
    for _ in range(3):
        fit = np.linalg.lstsq(samples[kept], errors[kept], rcond=None)[0]
        misfit = np.abs(samples @ fit - errors)
        kept = misfit <= 2.5 * np.median(misfit)
    shift = (terms @ fit).astype(np.float32)
    return shift if np.abs(shift).mean() >= 0.35 else np.zeros_like(shift)


def semi_global(view: np.ndarray, other: np.ndarray, least_px: int, most_px: int) -> np.ndarray:
    """OpenCV's semi-global matching of a left view, with NaN where it finds no match."""
    count = 16 * -(-(most_px - least_px) // 16)
    matcher = cv2.StereoSGBM.create(
        minDisparity=least_px, numDisparities=count, blockSize=5, P1=600, P2=2400,
        uniquenessRatio=8, speckleWindowSize=120, speckleRange=1, preFilterCap=31,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )  # fmt: skip
    # Without padding, OpenCV leaves a strip as wide as the search unmatched.
    margin = count + abs(least_px)
    padded = (
        np.pad(image, ((0, 0), (margin, margin), (0, 0)), mode="edge") for image in (view, other)
    )
    disparity = matcher.compute(*padded)[:, margin:-margin].astype(np.float32) / 16
    return np.where(disparity < least_px, np.nan, disparity)


def _vetoed_by_flow(view: np.ndarray, other: np.ndarray, least_px: int, most_px: int) -> np.ndarray:
    disparity = semi_global(view, other, least_px, most_px)
    # A false match on a blank surface would become a blob of thick fog. Flow is smooth there, so
    # it vetoes whatever lies far behind it.
    by_flow = -dense_flow(view, other)[..., 0]
    return np.where(disparity < by_flow - 2 - 0.25 * np.abs(by_flow), np.nan, disparity)


def _consistent(disparity_px: np.ndarray, other_px: np.ndarray, direction: int) -> np.ndarray:
    """`disparity_px`, with NaN wherever the other view disagrees."""
    seen, inside = at_matches(other_px, -direction * disparity_px)
    return np.where(inside & (np.abs(seen - disparity_px) <= 1), disparity_px, np.nan)


def densify(
    view: np.ndarray, disparity_px: np.ndarray, sky: np.ndarray, horizon_px: float
) -> np.ndarray:
    """Fill a matcher's holes, and move its depth edges onto the picture's edges."""
    disparity = np.where(sky, np.nan, disparity_px)
    known = np.isfinite(disparity)
    behind = fill_from_behind(disparity)
    guide = cv2.GaussianBlur(view, (0, 0), 0.7).astype(np.float32) / 255
    weight = np.where(known, 1, 0.02) * (np.isfinite(behind) & ~sky)
    broad = smooth_within_edges(behind, weight, guide, reach_px=14, edge=0.3)
    # Matches far from their surface's consensus are outliers, or foreground that has bled out.
    weight = weight / (1 + np.nan_to_num(behind - broad) ** 2) ** 2
    dense = smooth_within_edges(behind, weight, guide, reach_px=5, edge=0.25)
    dense = np.where(sky, horizon_px, np.maximum(dense, horizon_px))
    return cv2.medianBlur(dense.astype(np.float32), 3)
