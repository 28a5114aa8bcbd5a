"""A rig at work on small views: rectifying them, and carrying maps back to the raw frames."""

from functools import lru_cache

import cv2
import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.lens import Lens
from unhaze.core.rig import Rig
from unhaze.geometry.alignment import row_agreement

_CLEARLY = 1.15


class Camera:
    """If a calibration describes both raw and rectified frames, their size or content tells."""

    def __init__(self, rig: Rig, width: int, height: int) -> None:
        self.frame_size = width, height
        self._lenses: tuple[Lens, ...] = ()
        self.is_raw: bool | None = False  # None until a pair has shown which
        if rig.lenses and rig.lenses[0].suits(width, height):
            self._lenses, self.is_raw = rig.lenses, None
        try:
            self.rig = rig.fitted_to(width, height)
        except InputError:
            if not (self._lenses and rig.size_px):
                raise
            self.rig, self.is_raw = rig.fitted_to(*map(int, rig.size_px)), True

    def rectify(self, small: np.ndarray) -> np.ndarray:
        """2 x C x h x w."""
        if self.is_raw is False:
            return small
        rectified = self._warp(small, backwards=False, interpolation=cv2.INTER_CUBIC).clip(0, 1)
        if self.is_raw is None:
            before, after = row_agreement(small), row_agreement(rectified)
            if max(before, after) > max(_CLEARLY * min(before, after), 3):
                self.is_raw = after > before
        return small if self.is_raw is False else rectified

    def unrectify(self, maps: np.ndarray) -> np.ndarray:
        """What lies outside the rectified frame takes the nearest value inside it."""
        if self.is_raw is False:
            return maps
        return self._warp(maps, backwards=True, interpolation=cv2.INTER_LINEAR)

    def _warp(self, planes: np.ndarray, *, backwards: bool, interpolation: int) -> np.ndarray:
        warped = np.empty_like(planes)
        for eye, lens in enumerate(self._lenses):
            raw_size = lens.size_px or self.frame_size
            places = _places(self.rig, eye, lens, raw_size, planes.shape[:1:-1], backwards)
            for plane, target in zip(planes[eye], warped[eye], strict=True):
                cv2.remap(plane, places, None, interpolation, target, cv2.BORDER_REPLICATE)
        return warped


@lru_cache(maxsize=16)
def _places(
    rig: Rig, eye: int, lens: Lens, raw_size: tuple[float, float], size: tuple[int, int],
    backwards: bool,
) -> np.ndarray:  # fmt: skip
    """For each pixel of a rectified map of `size`, where it lies in a raw one; or the reverse."""
    assert rig.centre_px and rig.size_px
    x, y = rig.centre_px
    ideal = (rig.focal_px, 0, x + eye * rig.offset_px, 0, rig.focal_px, y, 0, 0, 1)
    raw, rectified = _scaled(lens.matrix, raw_size, size), _scaled(ideal, rig.size_px, size)
    distortion, rotation = np.array(lens.distortion), np.reshape(lens.rotation, (3, 3))
    model = cv2.fisheye if lens.is_fisheye else cv2
    if not backwards:
        return np.dstack(
            model.initUndistortRectifyMap(raw, distortion, rotation, rectified, size, cv2.CV_32FC1)
        )
    grid = np.indices(size, np.float32).T.reshape(-1, 1, 2)
    places = model.undistortPoints(grid, raw, distortion, R=rotation, P=rectified)
    return np.nan_to_num(places).clip(-1, size).astype(np.float32).reshape(*size[::-1], 2)


def _scaled(
    matrix: tuple[float, ...], old: tuple[float, float], new: tuple[int, int]
) -> np.ndarray:
    x, y = np.divide(new, old)
    scaling = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return scaling @ np.reshape(matrix, (3, 3))
