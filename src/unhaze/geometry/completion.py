"""Filling the holes of a depth map by superpixels, after Sakaridis, Dai and Van Gool (2018).

Each gets a plane, which is linear in nearness (inverse depth), as real ones are: `a x + b y + c`.
"""

import cv2
import numpy as np

from unhaze.geometry.contrib import ximgproc
from unhaze.geometry.scaling import reduced, resized

SEGMENTS, COMPACTNESS = 2048, 10.0
# The cover that a segment needs for a plane of its own: in a matcher's map, and in a sure one.
RELIABLE_COVER, RELIABLE_SURE_COVER, LEAST_POINTS = 0.6, 0.15, 4
# Segments are found at a size at which they are at most this wide.
_WORKING_SEGMENT_PX = 16
_LEAST_SEGMENT_PX = 6
_MOST_CHANGE = 1.3
_INLIER_SHARE, _LEAST_INLIER_PX = 0.01, 0.25
# So many draws find a plane that holds 36% of the points, with 99% confidence.
_DRAWS, _POINTS = 100, 97
# Triples spread evenly by irrational steps: as good as random ones, and the same on any machine.
_TRIPLES = (np.arange(_DRAWS)[:, None] * np.sqrt([2, 3, 5]) % 1 * _POINTS).astype(int)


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


def fit_planes(points: np.ndarray, counts: np.ndarray, reliable: np.ndarray) -> np.ndarray:
    """Segments x 3 planes, by RANSAC. `points` is N x (x, y, nearness), in runs of `counts`."""
    starts = (counts.cumsum() - counts)[reliable, None]
    samples = points[starts + np.arange(_POINTS) * counts[reliable, None] // _POINTS]
    middles = np.median(samples, axis=1, keepdims=True)
    samples = (samples - middles).astype(np.float32)

    guesses = _least_squares(samples[:, _TRIPLES], np.ones(3, np.float32))
    # One guess faces the camera, which also serves the sky and points in one line.
    guesses[:, 0] = 0
    misfits = guesses[..., :2] @ samples[..., :2].transpose(0, 2, 1)
    misfits += guesses[..., 2:] - samples[:, None, :, 2]
    inliers = np.abs(misfits) <= np.maximum(_INLIER_SHARE * middles[..., 2:], _LEAST_INLIER_PX)
    best = inliers[np.arange(len(samples)), inliers.sum(2).argmax(1)]

    planes = np.zeros((len(counts), 3))
    planes[reliable] = _least_squares(samples, best.astype(np.float32))
    planes[reliable, 2] += middles[:, 0, 2] - (planes[reliable, :2] * middles[:, 0, :2]).sum(1)
    return planes


def _least_squares(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The plane through each set of ... x N x 3 points."""

    def total(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.einsum("...n,...n->...", first, second)

    centre = [total(axis, weights) / weights.sum(-1) for axis in np.moveaxis(points, -1, 0)]
    x, y, z = ((points[..., i] - centre[i][..., None]) * weights for i in range(3))
    # The added 1 levels the plane along any direction in which the points do not spread.
    xx, xy, yy, xz, yz = total(x, x) + 1, total(x, y), total(y, y) + 1, total(x, z), total(y, z)
    a, b = np.array([xz * yy - yz * xy, yz * xx - xz * xy]) / np.maximum(xx * yy - xy * xy, 1)
    return np.stack([a, b, centre[2] - a * centre[0] - b * centre[1]], -1)


def find_donors(features: np.ndarray, reliable: np.ndarray, is_ground: np.ndarray) -> np.ndarray:
    """For each segment, the reliable one whose plane it takes.

    The cost is the squared distance between `features`. The cheapest match is made first, and a
    matched segment can pass its plane on, unless that is the sky's.
    """
    donors, takers = np.arange(len(features)), np.flatnonzero(~reliable)
    gaps = np.zeros((len(takers), len(features)), np.float32)
    for axis in features.T.astype(np.float32):
        gaps += (axis[takers, None] - axis) ** 2
    offers = np.where(reliable, gaps, np.inf)
    donors[takers], costs = offers.argmin(1), offers.min(1)
    for _ in takers:
        cheapest = costs.argmin()
        segment, costs[cheapest] = takers[cheapest], np.inf
        if is_ground[donors[segment]]:
            better = (gaps[:, segment] < costs) & np.isfinite(costs)
            costs[better], donors[takers[better]] = gaps[better, segment], donors[segment]
    return donors
