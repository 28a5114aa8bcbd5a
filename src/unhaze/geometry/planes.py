"""A plane for each superpixel: fitted to its own points, or borrowed from a similar one.

Planes are linear in nearness (inverse depth), as real ones are: `a x + b y + c`.
"""

import numpy as np

_INLIER_SHARE, _LEAST_INLIER_PX = 0.01, 0.25
# So many draws find a plane that holds 36% of the points, with 99% confidence.
_DRAWS, _POINTS = 100, 97
# Triples spread evenly by irrational steps: as good as random ones, and the same on any machine.
_TRIPLES = (np.arange(_DRAWS)[:, None] * np.sqrt([2, 3, 5]) % 1 * _POINTS).astype(int)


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
