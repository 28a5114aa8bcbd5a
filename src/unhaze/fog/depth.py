"""From clear views, and whatever is known of their depth, to a scene."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.guided import GuidedFilter
from unhaze.core.images import for_kernels, to_rgb8
from unhaze.core.resample import shrink
from unhaze.core.rig import Rig
from unhaze.fog.options import Relative
from unhaze.fog.relative import relative_scene
from unhaze.fog.render import ray_distance_m
from unhaze.fog.scene import ClearScene, median_distance
from unhaze.geometry.camera import Camera
from unhaze.geometry.flow import reduced_flow
from unhaze.geometry.reprojection import fitting_factor
from unhaze.geometry.scene_depth import (
    NO_PARALLAX,
    SceneDepth,
    depth_from_flow,
    depth_from_map,
    depth_from_pair,
)

MOST_PIXELS, MOST_SIDE = 100_000_000, 32_000
# A depth map becomes the disparity of a made-up rig with this median.
_NOMINAL_MEDIAN_PX = 30.0
# Foggy Cityscapes' filter: a radius of 20 at a width of 2048.
GUIDED_RADIUS_SHARE, GUIDED_EPSILON = 20 / 2048, 0.001
# A scene of unknown scale is given this median distance, which is usual on a street.
NOMINAL_MEDIAN_M = 20.0


@dataclass(frozen=True)
class Depth:
    """What is known of the left view's depth. Maps are H x W float32, with NaN where unknown."""

    disparity_px: np.ndarray | None = None
    depth_m: np.ndarray | None = None
    rig: Rig | None = None
    exact: bool = False  # neither check nor filter it
    has_sky: bool = True

    def __post_init__(self) -> None:
        if self.disparity_px is not None and self.depth_m is not None:
            raise InputError("give a disparity or a depth, not both")


def make_scene(
    images: Sequence[np.ndarray], depth: Depth, law: Relative | None = None
) -> ClearScene:
    """`images` are checked, and of one size. The scene is metric unless `law` is given."""
    height, width = images[0].shape[:2]
    if height * width > MOST_PIXELS or max(height, width) > MOST_SIDE:
        limit = f"{MOST_PIXELS // 10**6} megapixels and {MOST_SIDE} a side"
        raise InputError(f"fog is added to at most {limit}, not {width}x{height}")
    views, notices = [to_rgb8(image) for image in images], []
    if depth.rig and depth.rig.lenses and _are_raw(views, depth.rig):
        raise InputError("fog needs rectified views, and by the calibration these are raw")
    real_rig = depth.rig and depth.rig.fitted_to(width, height)
    disparity_px, rig = _as_disparity(depth, real_rig, is_pair=len(views) == 2)

    if disparity_px is not None:
        check = len(views) == 2 and not depth.exact
        if check and not (check := _views_confirm(views, disparity_px)):
            notices.append("the views do not confirm the depth, so it is used unchecked")
        scene_depth = depth_from_map(views, disparity_px, rig, check=check, has_sky=depth.has_sky)
    elif len(views) == 1:
        raise InputError("fog needs distance: give a right view, a depth or a disparity")
    elif law:
        flow = reduced_flow(views)
        if flow is None or not flow.has_relief:
            raise InputError(NO_PARALLAX)
        scene_depth = depth_from_flow(views, flow, has_sky=depth.has_sky)
    else:
        scene_depth = depth_from_pair(views, rig, has_sky=depth.has_sky)
    if scene_depth.looks_swapped:
        notices.append("the top seems nearer than the bottom; are the eyes swapped?")

    if law:
        scene = relative_scene(images, scene_depth, law)
    else:
        is_exact = depth.exact and disparity_px is not None
        scene = metric_scene(images, [] if is_exact else views, scene_depth, rig)
    return replace(scene, rig=real_rig, notices=tuple(notices))


def _are_raw(views: list[np.ndarray], rig: Rig) -> bool:
    camera = Camera(rig, views[0].shape[1], views[0].shape[0])
    if len(views) == 2:
        camera.rectify(shrink([for_kernels(view) for view in views], (192, 512)))
    return camera.is_raw is True


def _as_disparity(
    depth: Depth, rig: Rig | None, *, is_pair: bool
) -> tuple[np.ndarray | None, Rig | None]:
    """The map, and the rig, real or made up, that turns it into distance."""
    if depth.depth_m is None:
        return depth.disparity_px, rig
    if is_pair and not rig:
        raise InputError("the depth of a pair needs a calibration, to find the right view's")
    depth_m = np.where(depth.depth_m > 0, depth.depth_m, np.nan)
    rig = rig if rig and is_pair else _nominal_rig(depth_m, rig)
    return np.float32(rig.focal_px * rig.baseline_m) / depth_m - rig.offset_px, rig


def _nominal_rig(depth_m: np.ndarray, rig: Rig | None) -> Rig:
    """With no focal length, rays are taken as parallel, so that depth is distance."""
    finite = depth_m[np.isfinite(depth_m)]
    product = _NOMINAL_MEDIAN_PX * (float(np.median(finite)) if finite.size else 1.0)
    focal_px, centre_px = (rig.focal_px, rig.centre_px) if rig else (1e9, None)
    return Rig(focal_px, product / focal_px, centre_px)


def _views_confirm(views: list[np.ndarray], disparity_px: np.ndarray) -> bool:
    factor = fitting_factor(views[0], views[1], disparity_px)
    if factor not in (1, None):
        raise InputError(
            f"the disparity lines the views up only when multiplied by {factor:g};"
            " check the map's scale, and which view is the left"
        )
    return factor == 1


def metric_scene(
    images: Sequence[np.ndarray],
    guides: Sequence[np.ndarray],
    scene_depth: SceneDepth,
    rig: Rig | None,
) -> ClearScene:
    """BidNet's: distance in metres along each ray. With no `guides`, nothing is filtered."""
    height, width = images[0].shape[:2]
    camera = rig or Rig(max(height, width), 1.0).fitted_to(width, height)
    distances_m = [_distance_m(scene_depth, eye, camera) for eye in range(len(images))]
    if not rig:
        scale = NOMINAL_MEDIAN_M / median_distance(distances_m[0], scene_depth)
        distances_m = [distance * scale for distance in distances_m]
    radius_px = GUIDED_RADIUS_SHARE * max(height, width)
    filters = [GuidedFilter(guide, radius_px, GUIDED_EPSILON) for guide in guides]
    return ClearScene(images, distances_m, scene_depth, filters, is_metric=rig is not None)


def _distance_m(scene_depth: SceneDepth, eye: int, rig: Rig) -> np.ndarray:
    nearness = scene_depth.nearness[eye]
    x, y = rig.centre_px or (0, 0)
    rows, columns = (np.arange(side, dtype=np.float32) for side in nearness.shape)
    off_axis_px = np.hypot(rows[:, None] - float(y), columns - float(x + eye * rig.offset_px))
    return ray_distance_m(
        nearness, off_axis_px, focal_px=float(rig.focal_px), baseline_m=float(rig.baseline_m)
    )
