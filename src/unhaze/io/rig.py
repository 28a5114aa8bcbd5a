"""A rectified stereo camera, and the calibration files that describe one."""

import json
import math
import re
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike
from pathlib import Path

from unhaze.core.errors import InputError

_MOST_FILE_BYTES = 1_000_000
_FORMATS = "a Cityscapes, KITTI, DrivingStereo or Middlebury calibration"
_ENTRY = re.compile(r"^[ \t]*(\w+)[ \t]*[:=](.*)", re.MULTILINE)
_COMMENT = re.compile(r"#.*|(?<!\S)//.*")

Entries = dict[str, str]


@dataclass(frozen=True)
class Rig:
    """Depth is `focal_px * baseline_m / (disparity + offset_px)`.

    Attributes:
        centre_px: The left view's principal point, x then y. None is the middle of the frame.
        offset_px: The right principal point's x minus the left's (Middlebury's `doffs`).
        size_px: The width and height that were calibrated, if known.
    """

    focal_px: float
    baseline_m: float
    centre_px: tuple[float, float] | None = None
    offset_px: float = 0.0
    size_px: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        sizes = self.focal_px, self.baseline_m, *(self.size_px or ())
        numbers = *sizes, self.offset_px, *(self.centre_px or ())
        if not all(isinstance(value, Real) and math.isfinite(value) for value in numbers):
            raise InputError("a calibration must hold finite numbers")
        if self.baseline_m < 0:
            raise InputError("the baseline is negative; the cameras are probably swapped")
        if min(sizes) <= 0:
            raise InputError("the focal length, baseline and image size must be above 0")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Rig":
        """Read a Cityscapes, KITTI, DrivingStereo or Middlebury calibration, by its content."""
        try:
            with Path(path).open("rb") as file:
                content = file.read(_MOST_FILE_BYTES)
            return _parse(content.decode(json.detect_encoding(content), "replace"))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except KeyError as error:
            raise InputError(f"{path}: has no {error}, so it is not {_FORMATS}") from error
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise InputError(f"{path}: {error}") from error

    def fitted_to(self, width: int, height: int) -> "Rig":
        """The same camera for frames of this size, which may be a plain resize but not a crop."""
        if self.size_px is None:
            x, y = self.centre_px or ((width - 1) / 2, (height - 1) / 2)
            if not (abs(x + 0.5 - width / 2) <= width / 4 and 0 <= y <= height):
                raise InputError(
                    f"the calibration's centre, ({x:g}, {y:g}), does not suit a {width}x{height}"
                    " frame; was the picture resized?"
                )
            return replace(self, centre_px=(x, y), size_px=(width, height))
        scale = width / self.size_px[0]
        if abs(self.size_px[1] * scale - height) > max(1.0, scale):
            calibrated = "{:g}x{:g}".format(*self.size_px)
            raise InputError(f"the calibration is for {calibrated} frames, not {width}x{height}")
        centre = self.centre_px or [(side - 1) / 2 for side in self.size_px]
        x, y = (value * scale + (scale - 1) / 2 for value in centre)
        return Rig(
            self.focal_px * scale, self.baseline_m, (x, y), self.offset_px * scale, (width, height)
        )


def _parse(text: str) -> Rig:
    text = _COMMENT.sub("", "\n".join(text.splitlines()))
    if text.lstrip().startswith("{"):
        camera = json.loads(text)
        lens = camera["intrinsic"]
        return Rig(lens["fx"], camera["extrinsic"]["baseline"], (lens["u0"], lens["v0"]))
    entries: Entries = {}
    for key, value in _ENTRY.findall(text):
        if entries.setdefault(key, value).split() != value.split():
            raise InputError(f"gives {key} twice, with different values")
    if "cam0" in entries:
        return _middlebury(entries)
    if "P_rect_101" in entries:
        # Its half-size files leave P_rect_103 at full size, which would double the baseline.
        rig = _from_projections(entries, "P_rect_101", "P_rect_103", "S_rect_101")
        return replace(rig, baseline_m=math.hypot(*_numbers(entries, "T_103", 3)))
    if "P_rect_02" in entries:
        return _from_projections(entries, "P_rect_02", "P_rect_03", "S_rect_02")
    if "P2" in entries:
        return _from_projections(entries, "P2", "P3")
    raise InputError(f"is not {_FORMATS}")


def _middlebury(entries: Entries) -> Rig:
    left, right = (_numbers(entries, key, 9) for key in ("cam0", "cam1"))
    [baseline_mm], [width], [height] = (
        _numbers(entries, key, 1) for key in ("baseline", "width", "height")
    )
    return Rig(left[0], baseline_mm / 1000, (left[2], left[5]), right[2] - left[2], (width, height))


def _from_projections(entries: Entries, left_key: str, right_key: str, size_key: str = "") -> Rig:
    left, right = _numbers(entries, left_key, 12), _numbers(entries, right_key, 12)
    rig = Rig(left[0], (left[3] - right[3]) / left[0], (left[2], left[6]), right[2] - left[2])
    if size_key not in entries:
        return rig
    width, height = _numbers(entries, size_key, 2)
    return replace(rig, size_px=(width, height))


def _numbers(entries: Entries, key: str, count: int) -> list[float]:
    words = re.findall(r"[^\s;\[\]]+", entries[key])
    if len(words) != count:
        raise InputError(f"{key} has {len(words)} numbers, not {count}")
    return [float(word) for word in words]
