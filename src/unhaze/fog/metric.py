"""BidNet's scene: distance in metres along each ray, and a guided filter."""

from collections.abc import Sequence

import numpy as np

from unhaze.core.guided import GuidedFilter
from unhaze.core.rig import Rig
from unhaze.fog.render import ray_distance_m
from unhaze.fog.scene import ClearScene, median_distance
from unhaze.geometry.scene_depth import SceneDepth

# Foggy Cityscapes' filter: a radius of 20 at a width of 2048.
GUIDED_RADIUS_SHARE, GUIDED_EPSILON = 20 / 2048, 0.001
# A scene of unknown scale is given this median distance, which is usual on a street.
NOMINAL_MEDIAN_M = 20.0


def metric_scene(
    images: Sequence[np.ndarray],
    guides: Sequence[np.ndarray],
    scene_depth: SceneDepth,
    rig: Rig | None,
) -> ClearScene:
    """With no `guides`, the transmission is not filtered."""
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
