"""The distance of every pixel of one or two views, from whatever is known of their depth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.rig import Rig
from unhaze.geometry.completion import segment_width_px, surfaces
from unhaze.geometry.contrib import enlarge_guided
from unhaze.geometry.flow import Flow
from unhaze.geometry.matching import (
    LEAST_PARALLAX_PX,
    MATCHING_SIDE_PX,
    MatchedPair,
    densify,
    guess_horizon_px,
    match_pair,
    shift_rows,
)
from unhaze.geometry.reprojection import (
    faint_detail_agrees,
    fill_from_behind,
    hidden_from_the_right,
    photo_consistent,
    reproject,
)
from unhaze.geometry.scaling import reduced, resized
from unhaze.geometry.sky import find_sky

# A map with less than this share known is taken to be lidar's.
SPARSE_SHARE = 0.4
MOST_OFF_PLANE_M = 50.0
INDOOR_FAR_OVER_NEAR = 5.0
NO_PARALLAX = "the views have too little parallax or texture to match; give their depth"


@dataclass(frozen=True)
class SceneDepth:
    """Complete maps, one for each view, in its own geometry."""

    nearness: list[np.ndarray]  # the disparity above `horizon_px`, so 0 is infinitely far
    filled: list[np.ndarray]  # True where it was not measured
    horizon_px: float
    looks_swapped: bool = False


def depth_from_map(
    views: Sequence[np.ndarray],
    disparity_px: np.ndarray,
    rig: Rig | None,
    *,
    check: bool,
    has_sky: bool,
) -> SceneDepth:
    """Complete the left view's disparity, and carry it to the right view if there is one.

    With `check`, a pair's dense map is treated as a matcher's, whose outliers are replaced.
    """
    known = np.isfinite(disparity_px)
    if rig:
        horizon_px = -rig.offset_px
        known &= disparity_px > horizon_px - 0.5
    if not known.any():
        raise InputError("no pixel has a usable depth")
    if not rig:
        farthest, nearest = np.percentile(disparity_px[known], [0.5, 99]).tolist()
        horizon_px = min(0.0, guess_horizon_px(farthest, nearest))
    is_sparse = known.mean() < SPARSE_SHARE
    check = check and not is_sparse
    given = np.where(known, np.maximum(disparity_px - np.float32(horizon_px), 0), np.nan)
    if check:
        consistent = known & photo_consistent(views[0], views[1], disparity_px)
        # If most colours disagree, the cameras differ too much for the test to be used.
        known = consistent if consistent.sum() > known.sum() / 4 else known
    nearness = np.where(known, given, np.nan)

    if not known.all() or check:
        sky = _find_sky(views[0], nearness) if has_sky else np.zeros_like(known)
        if not check:
            sky &= ~known
        known &= ~sky
        nearness[sky] = 0
        level, is_borrowed = surfaces(
            views[0], nearness, segment_width_px(views[0]), is_sure=not check
        )
        if is_sparse and len(views) == 2 and (pair := _match(views)):
            matched = _enlarged(pair, resized(sky, pair.skies[0].shape), horizon_px, known.shape)
            level = np.where(is_borrowed & (level > 0), matched, level)
        if check:
            known |= ~sky & hidden_from_the_right(
                views[0], views[1], given + horizon_px, level + horizon_px
            )
        if check and rig:
            gap = rig.focal_px * rig.baseline_m * np.abs(given - level)
            known &= gap <= MOST_OFF_PLANE_M * given * level
        nearness = np.where(known, given, level * ~sky)

    scene_depth = SceneDepth([nearness], [~known], horizon_px)
    return _with_right_view(scene_depth, views[1]) if len(views) == 2 else scene_depth


def depth_from_pair(views: Sequence[np.ndarray], rig: Rig | None, *, has_sky: bool) -> SceneDepth:
    """Match a pair that has no map."""
    pair = _match(views)
    if pair is None or not (pair.has_relief or rig or abs(pair.farthest_px) >= 1):
        raise InputError(NO_PARALLAX)
    shape, sky = views[0].shape[:2], _matched_sky(pair) & has_sky
    scale = shape[1] / pair.views.shape[2]
    if rig:
        horizon_px = -rig.offset_px
        if np.nanmedian(pair.measured_px) * scale < horizon_px - 1:
            raise InputError("the disparity is negative; left and right are probably swapped")
    elif pair.has_relief and sky.any():
        horizon_px = pair.horizon_px * scale
    else:
        horizon_px = _indoor_horizon_px(pair.farthest_px, pair.nearest_px) * scale

    nearness = _enlarged(pair, sky, horizon_px, shape)
    filled = resized(np.isnan(pair.measured_px[0]) | sky, shape)
    shift_px = resized(pair.row_shift_px, shape) * np.float32(scale)
    left = SceneDepth([nearness], [filled], horizon_px, pair.looked_swapped and not rig)
    scene_depth = _with_right_view(left, shift_rows(views[1], shift_px, cv2.INTER_LINEAR))
    # Back from aligned rows to the right view's own.
    for maps, stored in ((scene_depth.nearness, np.float32), (scene_depth.filled, np.uint8)):
        maps[1] = shift_rows(maps[1].view(stored), -shift_px, cv2.INTER_NEAREST).view(maps[1].dtype)
    return scene_depth


def depth_from_flow(views: Sequence[np.ndarray], flow: Flow, *, has_sky: bool = True) -> SceneDepth:
    """Enlarge a pair's reduced flow. The sky is put just behind the farthest match."""
    shape, small_px = views[0].shape[:2], flow.disparity_px
    sky, scale = flow_sky(flow) & has_sky, shape[1] / small_px.shape[1]
    known = (flow.round_trip_px < 1) & ~sky
    far_px, near_px = disparity_span(small_px, known)
    horizon_px = far_px - 0.05 * (near_px - far_px)
    small_px = np.where(sky, np.float32(horizon_px), small_px)
    disparity_px = enlarge_guided(small_px * scale, known | sky, views[0])
    # What is neither sky nor in front of the farthest match was smoothed between the two.
    nearness = disparity_px - np.float32(horizon_px * scale)
    nearness[nearness < 0.5 * (far_px - horizon_px) * scale] = 0
    left = SceneDepth([nearness], [resized(~known, shape)], horizon_px * scale, flow.looks_swapped)
    return _with_right_view(left, views[1])


def flow_sky(flow: Flow) -> np.ndarray:
    (left, right), (far_px, _) = flow.views, disparity_span(flow.disparity_px, flow.reliable)
    trusted = faint_detail_agrees(left, right, flow.disparity_px)
    return find_sky(left, flow.disparity_px - far_px, trusted)


def disparity_span(disparity_px: np.ndarray, known: np.ndarray) -> tuple[float, float]:
    """The 1st and 99th percentiles, kept half a pixel apart."""
    values = disparity_px[known] if known.any() else disparity_px
    far_px, near_px = np.percentile(values.ravel()[:: 1 + values.size // 200_000], [1, 99]).tolist()
    return far_px, max(near_px, far_px + 0.5)


def _indoor_horizon_px(farthest_px: float, nearest_px: float) -> float:
    """With no sky in view, nothing says that the back of the scene is far."""
    spread = max(nearest_px - farthest_px, LEAST_PARALLAX_PX)
    behind = farthest_px - spread / (INDOOR_FAR_OVER_NEAR - 1)
    return max(behind, 0) if farthest_px > 1 else behind


def _match(views: Sequence[np.ndarray]) -> MatchedPair | None:
    scale = MATCHING_SIDE_PX / max(views[0].shape)
    return match_pair(*(reduced(view, scale) for view in views), may_swap=False)


def _matched_sky(pair: MatchedPair) -> np.ndarray:
    (left, right), measured_px = pair.views, pair.measured_px[0]
    horizon_px = min(pair.horizon_px, 0)
    return find_sky(left, measured_px - horizon_px, faint_detail_agrees(left, right, measured_px))


def _enlarged(
    pair: MatchedPair, sky: np.ndarray, horizon_px: float, shape: tuple[int, ...]
) -> np.ndarray:
    """The left view's nearness at full size."""
    scale = shape[1] / pair.views.shape[2]
    small_horizon_px = np.float32(horizon_px / scale)
    dense_px = densify(pair.views[0], pair.measured_px[0], sky, float(small_horizon_px))
    return resized((dense_px - small_horizon_px) * scale, shape)


def _find_sky(image: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    small = reduced(image, MATCHING_SIDE_PX / max(image.shape))
    sample = resized(nearness, small.shape)
    return resized(find_sky(small, sample), image.shape)


def _with_right_view(left: SceneDepth, right_image: np.ndarray) -> SceneDepth:
    horizon_px = np.float32(left.horizon_px)
    disparity_px = left.nearness[0] + horizon_px
    carried = fill_from_behind(reproject(disparity_px), to_the_edges=False)
    filled = carried != reproject(np.where(left.filled[0], np.nan, disparity_px))
    nearness = np.maximum(carried - horizon_px, 0)

    # What lies outside the left frame has nothing behind it to copy, so planes are extended there.
    segment_px = segment_width_px(right_image)
    unseen = np.isnan(nearness)
    margin = np.ones((1, 2 * round(4 * segment_px) + 1), np.uint8)
    strip = cv2.dilate(unseen.any(0, keepdims=True).view(np.uint8), margin)[0] > 0
    if unseen.all():
        nearness = left.nearness[0]
    elif unseen.any():
        level, _ = surfaces(right_image[:, strip], nearness[:, strip], segment_px, is_sure=False)
        nearness[unseen] = level[unseen[:, strip]]
    return replace(left, nearness=[*left.nearness, nearness], filled=[*left.filled, filled])
