"""A plane for each superpixel: fitted to its own points, or borrowed from a similar one.

Planes are linear in nearness (inverse depth), as real ones are: `a x + b y + c`.
"""

import numba
import numpy as np

_INLIER_SHARE, _LEAST_INLIER_PX = 0.01, 0.25
_MOST_DRAWS, _CONFIDENCE, _MOST_POINTS = 2000, 0.99, 128


@numba.njit(cache=True, nogil=True)
def fit_planes(points: np.ndarray, ends: np.ndarray, reliable: np.ndarray) -> np.ndarray:
    """Segments x 3 planes. `points` is N x (x, y, nearness), in runs that stop at `ends`."""
    np.random.seed(0)
    planes = np.zeros((len(ends), 3))
    for segment in np.flatnonzero(reliable):
        own = points[ends[segment - 1] if segment else 0 : ends[segment]]
        planes[segment] = _ransac(own[:: 1 + len(own) // _MOST_POINTS])
    return planes


@numba.njit
def _ransac(points: np.ndarray) -> tuple[float, float, float]:
    middle = np.sort(points[:, 2])[len(points) // 2]
    tolerance = max(_INLIER_SHARE * middle, _LEAST_INLIER_PX)
    best, most, draws, needed = (0.0, 0.0, middle), 0, 0, float(_MOST_DRAWS)
    chosen = np.zeros(len(points), np.bool_)
    while draws < needed:
        # The first guess faces the camera, which also serves the sky and points in one line.
        plane = best
        if draws:
            chosen[:] = False
            for _ in range(3):
                chosen[np.random.randint(len(points))] = True
            plane = _least_squares(points, chosen)
        draws += 1
        count = _mark_inliers(points, plane, tolerance, chosen)
        if count > most:
            best, most = plane, count
            missing = max(1 - (count / len(points)) ** 3, 1e-9)
            needed = min(_MOST_DRAWS, np.log(1 - _CONFIDENCE) / np.log(missing))
    _mark_inliers(points, best, tolerance, chosen)
    return _least_squares(points, chosen)


@numba.njit
def _mark_inliers(
    points: np.ndarray, plane: tuple[float, float, float], tolerance: float, inliers: np.ndarray
) -> int:
    count = 0
    for i in range(len(points)):
        height = plane[0] * points[i, 0] + plane[1] * points[i, 1] + plane[2]
        inliers[i] = abs(height - points[i, 2]) <= tolerance
        count += inliers[i]
    return count


@numba.njit
def _least_squares(points: np.ndarray, chosen: np.ndarray) -> tuple[float, float, float]:
    n = x = y = z = xx = xy = yy = xz = yz = 0.0
    for i in range(len(points)):
        if chosen[i]:
            u, v, w = points[i, 0], points[i, 1], points[i, 2]
            n, x, y, z = n + 1, x + u, y + v, z + w
            xx, xy, yy, xz, yz = xx + u * u, xy + u * v, yy + v * v, xz + u * w, yz + v * w
    # The added 1 levels the plane along any direction in which the points do not spread.
    xx, xy, yy = xx - x * x / n + 1, xy - x * y / n, yy - y * y / n + 1
    xz, yz, determinant = xz - x * z / n, yz - y * z / n, xx * yy - xy * xy
    a, b = (xz * yy - yz * xy) / determinant, (yz * xx - xz * xy) / determinant
    return a, b, (z - a * x - b * y) / n


@numba.njit(cache=True, nogil=True)
def find_donors(features: np.ndarray, reliable: np.ndarray, is_ground: np.ndarray) -> np.ndarray:
    """For each segment, the reliable one whose plane it takes.

    The cost is the squared distance between `features`. The cheapest match is made first, and a
    matched segment can pass its plane on, unless that is the sky's.
    """
    count = len(features)
    donors, costs, waiting = np.arange(count), np.full(count, np.inf), ~reliable
    queue = list(np.flatnonzero(reliable))
    while True:
        for donor in queue:
            for segment in range(count):
                if waiting[segment]:
                    cost = 0.0
                    for axis in range(features.shape[1]):
                        cost += (features[segment, axis] - features[donor, axis]) ** 2
                    if cost < costs[segment]:
                        costs[segment], donors[segment] = cost, donors[donor]
        cheapest = np.argmin(costs)
        if not waiting[cheapest]:
            return donors
        waiting[cheapest], costs[cheapest] = False, np.inf
        queue = [cheapest][: int(is_ground[donors[cheapest]])]
