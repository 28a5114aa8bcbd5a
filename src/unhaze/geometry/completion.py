"""Filling the holes of a depth map by superpixels, after Sakaridis, Dai and Van Gool (2018)."""

import cv2
import numpy as np

from unhaze.geometry.contrib import ximgproc
from unhaze.geometry.planes import find_donors, fit_planes
from unhaze.geometry.scaling import reduced, resized

SEGMENTS, COMPACTNESS = 2048, 10.0
# The cover that a segment needs for a plane of its own: in a matcher's map, and in a sure one.
RELIABLE_COVER, RELIABLE_SURE_COVER, LEAST_POINTS = 0.6, 0.15, 4
# Segments are found at a size at which they are at most this wide.
_WORKING_SEGMENT_PX = 16
_LEAST_SEGMENT_PX = 6
_MOST_CHANGE = 1.3


def segment_width_px(frame: np.ndarray) -> float:
    return max((frame.shape[0] * frame.shape[1] / SEGMENTS) ** 0.5, _LEAST_SEGMENT_PX)


def surfaces(
    image: np.ndarray, nearness: np.ndarray, segment_px: float, *, is_sure: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The nearness of each pixel's plane, and where that plane was borrowed rather than fitted.

    `image` is RGB uint8. `nearness` is the disparity above that of infinity, with NaN in its holes
    and at least one known value.
    """
    step = max(1, round(segment_px / _WORKING_SEGMENT_PX))
    small = reduced(image, 1 / step)
    lab = cv2.cvtColor(small.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    width_px = round(segment_px / step)
    labels = _superpixels(lab, width_px)
    rows, columns = np.indices(labels.shape)

    y, x = np.nonzero(np.isfinite(nearness))
    values = nearness[y, x]
    y, x = y * labels.shape[0] // image.shape[0], x * labels.shape[1] // image.shape[1]
    owners, areas = labels[y, x], np.bincount(labels.ravel())
    counts = np.bincount(owners, minlength=len(areas))
    is_ground = np.bincount(owners, values > 0, len(areas)) > counts / 2
    cover = counts / areas * (labels.size / nearness.size)
    reliable = _are_reliable(counts, cover, is_ground, is_sure)
    points = np.stack([x, y, values], 1)[np.argsort(owners.astype(np.uint16), kind="stable")]
    planes = fit_planes(points, counts, reliable)

    places = [place * (COMPACTNESS / width_px) for place in (columns, rows)]
    features = [
        np.bincount(labels.ravel(), np.ravel(p)) / areas for p in (*lab.transpose(2, 0, 1), *places)
    ]
    donors = find_donors(np.stack(features, 1), reliable, is_ground)
    a, b, c = planes[donors].T[:, labels]
    level = a * columns + b * rows + c
    # A slope that was fitted on one segment is not trusted far from the nearness found there.
    typical = (np.bincount(owners, values, len(areas)) / np.maximum(counts, 1))[donors][labels]
    bounded = level.clip(typical / _MOST_CHANGE, typical * _MOST_CHANGE)
    level = np.where(reliable[labels], level, bounded).clip(values.min(), values.max())
    return resized(level.astype(np.float32), image.shape), resized(~reliable[labels], image.shape)


def _superpixels(lab: np.ndarray, width_px: int) -> np.ndarray:
    """SLIC labels, numbered from 0 with no gaps."""
    height, width = lab.shape[:2]
    # OpenCV crashes on a picture that is narrower than a segment.
    padding = [(0, max(0, 2 * width_px - side)) for side in (height, width)]
    padded = np.pad(cv2.GaussianBlur(lab, (3, 3), 0), [*padding, (0, 0)], mode="edge")
    slic = ximgproc().createSuperpixelSLIC(padded, ximgproc().SLIC, width_px, COMPACTNESS)
    slic.iterate(5)
    slic.enforceLabelConnectivity(25)
    labels = np.asarray(slic.getLabels(), np.intp)[:height, :width]
    return (np.cumsum(np.bincount(labels.ravel()) > 0) - 1)[labels]


def _are_reliable(
    counts: np.ndarray, cover: np.ndarray, is_ground: np.ndarray, is_sure: bool
) -> np.ndarray:
    """The ground's cover is judged against what this map usually reaches, so that lidar counts."""
    usual = np.percentile(cover[is_ground], 75) if is_ground.any() else 1
    needed = usual * (RELIABLE_SURE_COVER if is_sure else RELIABLE_COVER)
    reliable = (cover >= np.where(is_ground, needed, RELIABLE_COVER)) & (counts >= LEAST_POINTS)
    return reliable if (reliable & is_ground).sum() > is_ground.sum() / 10 else counts > 0
