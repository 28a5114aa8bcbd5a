"""How far one can see, from how the transmission falls with the distance that a pair measures."""

from itertools import pairwise

import cv2
import numpy as np

from unhaze.core.rig import Rig
from unhaze.fog.options import OPTICAL_DEPTH_AT_VISIBILITY
from unhaze.fog.render import ray_distance_m
from unhaze.geometry.matching import semi_global

# Of the small views: the most that is searched, and the least that gives a distance.
_MOST_DISPARITY_PX, _LEAST_DISPARITY_PX = 96, 1.0
_LEAST_TRANSMISSION, _LEAST_OPTICAL_DEPTH = 0.08, 0.1
_LEAST_PIXELS_A_BAND = 150


def visibility_m(small: np.ndarray, transmission: np.ndarray, rig: Rig) -> float | None:
    """`small` is a rectified pair, 2 x 3 x h x w, and `transmission` is the left view's."""
    assert rig.size_px and rig.centre_px
    left, right = np.ascontiguousarray(small.transpose(0, 2, 3, 1) * 255 + 0.5, np.uint8)
    height, width = left.shape[:2]
    step_x, step_y = rig.size_px[0] / width, rig.size_px[1] / height
    offset_px = rig.offset_px / step_x
    least_px = int(-offset_px) - 2
    nearness_px = semi_global(left, right, least_px, least_px + _MOST_DISPARITY_PX) + offset_px
    through = cv2.resize(transmission, (width, height))
    usable = (nearness_px > _LEAST_DISPARITY_PX) & (through > _LEAST_TRANSMISSION)
    rows, columns = np.nonzero(usable & _has_detail(left))
    off_axis_px = np.hypot(columns * step_x - rig.centre_px[0], rows * step_y - rig.centre_px[1])
    distance_m = ray_distance_m(
        nearness_px[rows, columns] * step_x,
        off_axis_px,
        focal_px=rig.focal_px,
        baseline_m=rig.baseline_m,
    )
    optical_depth = -np.log(through[rows, columns])

    # Medians in bands of distance, so that the many near pixels do not outvote the far ones.
    bands = []
    for near_m, far_m in pairwise(2 ** np.arange(-3, 13, 0.5)):
        inside = (distance_m > near_m) & (distance_m <= far_m)
        if inside.sum() >= _LEAST_PIXELS_A_BAND:
            bands.append(
                [np.median(distance_m[inside]), np.median(optical_depth[inside]), inside.sum()]
            )
    if len(bands) < 2:
        return None
    distances_m, depths, counts = np.transpose(bands)
    beta = np.average(depths / distances_m, weights=np.sqrt(counts) * distances_m**2)
    if beta * distances_m.max() < _LEAST_OPTICAL_DEPTH:
        return None
    return float(OPTICAL_DEPTH_AT_VISIBILITY / beta)


def _has_detail(image: np.ndarray) -> np.ndarray:
    """A matcher also answers on a blank surface, with whatever lies around it."""
    soft = cv2.GaussianBlur(image[..., 1].astype(np.float32), (0, 0), 1)
    return cv2.blur(np.abs(cv2.Sobel(soft, -1, 1, 0)), (7, 7)) > 4
