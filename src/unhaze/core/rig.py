"""A stereo camera."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from unhaze.core.errors import InputError, prefix_errors
from unhaze.core.lens import Lens, check_finite, is_resize_of

# A calibration's lengths are in whatever unit its chessboard was measured in.
_SHORTEST_BASELINE_M, _LONGEST_BASELINE_M = 0.001, 3.0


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
        check_finite(*sizes, self.offset_px, *(self.centre_px or ()))
        if self.baseline_m < 0:
            raise InputError("the baseline is negative; the cameras are probably swapped")
        if min(sizes) <= 0:
            raise InputError("the focal length, baseline and image size must be above 0")

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        *more: str | PathLike[str],
        baseline_m: float | None = None,
        lens: str | None = None,
    ) -> "Rig":
        """Read an OpenCV, ROS, Kalibr, KITTI, Cityscapes, DrivingStereo or Middlebury calibration.

        Give both files where there are two, the left camera's first. `baseline_m` replaces a
        baseline in another unit. `lens` is "fisheye" or "pinhole", for a file that does not say.
        """
        # Imported here because YAML is slow to load.
        from unhaze.core.calibration.reading import read_calibration

        if lens not in (None, "fisheye", "pinhole"):
            raise InputError(f"the lens must be fisheye or pinhole, not {lens!r}")
        paths = [Path(each) for each in (path, *more)]
        with prefix_errors(" and ".join(map(str, paths))):
            rig = cls(**read_calibration(paths, lens))
            if baseline_m is not None:
                return replace(rig, baseline_m=baseline_m)
            if not _SHORTEST_BASELINE_M <= rig.baseline_m <= _LONGEST_BASELINE_M:
                raise InputError(
                    f"its baseline, {rig.baseline_m:.4g}, is probably not in metres;"
                    " give the baseline too"
                )
            return rig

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
        if not is_resize_of(self.size_px, width, height):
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
