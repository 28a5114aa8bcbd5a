"""A stereo camera."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike
from pathlib import Path

from unhaze.core.errors import InputError

_UNTURNED = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True)
class Lens:
    """One raw camera, in OpenCV's terms. Matrices are flat, row by row."""

    matrix: tuple[float, ...]
    distortion: tuple[float, ...]
    rotation: tuple[float, ...] = _UNTURNED  # from its own axes to the rectified ones
    size_px: tuple[float, float] | None = None
    is_fisheye: bool = False

    def __post_init__(self) -> None:
        _check_finite(*self.matrix, *self.distortion, *self.rotation, *(self.size_px or ()))
        if min(self.matrix[0], self.matrix[4], *(self.size_px or ())) <= 0:
            raise InputError("a focal length and an image size must be above 0")
        if len(self.distortion) not in ((4,) if self.is_fisheye else (0, 4, 5, 8, 12, 14)):
            raise InputError(f"no model of distortion has {len(self.distortion)} coefficients")

    def suits(self, width: int, height: int) -> bool:
        return self.size_px is None or _is_resize_of(self.size_px, width, height)


@dataclass(frozen=True)
class Rig:
    """Depth is `focal_px * baseline_m / (disparity + offset_px)`.

    Attributes:
        centre_px: The left view's principal point, x then y. None is the middle of the frame.
        offset_px: The right principal point's x minus the left's (Middlebury's `doffs`).
        size_px: The width and height that were calibrated, if known.
        lenses: The raw cameras, if known. The other fields describe the rectified views.
    """

    focal_px: float
    baseline_m: float
    centre_px: tuple[float, float] | None = None
    offset_px: float = 0.0
    size_px: tuple[float, float] | None = None
    lenses: tuple[Lens, Lens] | None = None

    def __post_init__(self) -> None:
        sizes = self.focal_px, self.baseline_m, *(self.size_px or ())
        _check_finite(*sizes, self.offset_px, *(self.centre_px or ()))
        if self.baseline_m < 0:
            raise InputError("the baseline is negative; the cameras are probably swapped")
        if min(sizes) <= 0:
            raise InputError("the focal length, baseline and image size must be above 0")

    @classmethod
    def load(
        cls, path: str | PathLike[str], *more: str | PathLike[str], baseline_m: float | None = None
    ) -> "Rig":
        """Read an OpenCV, ROS, Kalibr, KITTI, Cityscapes, DrivingStereo or Middlebury calibration.

        Give both files where there are two. `baseline_m` replaces a baseline in another unit.
        """
        from unhaze.io.calibration import read_rig

        return read_rig([Path(each) for each in (path, *more)], baseline_m)

    def rectified(self) -> "Rig":
        """The same rig, for frames that are known to be rectified already."""
        return replace(self, lenses=None)

    def fitted_to(self, width: int, height: int) -> "Rig":
        """The rectified rig for frames of this size, which may be a resize but not a crop."""
        if self.size_px is None:
            x, y = self.centre_px or ((width - 1) / 2, (height - 1) / 2)
            if not (abs(x + 0.5 - width / 2) <= width / 4 and 0 <= y <= height):
                raise InputError(
                    f"the calibration's centre, ({x:g}, {y:g}), does not suit a {width}x{height}"
                    " frame; was the picture resized?"
                )
            return replace(self, centre_px=(x, y), size_px=(width, height), lenses=None)
        scale = width / self.size_px[0]
        if not _is_resize_of(self.size_px, width, height):
            calibrated = "{:g}x{:g}".format(*self.size_px)
            raise InputError(f"the calibration is for {calibrated} frames, not {width}x{height}")
        centre = self.centre_px or [(side - 1) / 2 for side in self.size_px]
        x, y = (value * scale + (scale - 1) / 2 for value in centre)
        return Rig(
            self.focal_px * scale, self.baseline_m, (x, y), self.offset_px * scale, (width, height)
        )


def check_rig(rig: object) -> None:
    if rig is not None and not isinstance(rig, Rig):
        raise InputError("rig: expected an unhaze.Rig, such as unhaze.Rig.load(path)")


def _is_resize_of(size_px: tuple[float, float], width: int, height: int) -> bool:
    scale = width / size_px[0]
    return abs(size_px[1] * scale - height) <= max(1.0, scale)


def _check_finite(*numbers: object) -> None:
    if not all(isinstance(value, Real) and math.isfinite(value) for value in numbers):
        raise InputError("a calibration must hold finite numbers")
