"""ROS's `camera_info`: a file for each camera, as it is saved or as its topic prints it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from unhaze.core.calibration.entries import Entries
from unhaze.core.calibration.fields import RigFields, Size, from_projections, lens_of
from unhaze.core.errors import InputError
from unhaze.core.lens import Lens
from unhaze.core.text import eye_in

PROJECTION_KEYS = "projection_matrix", "P", "p"
_MODELS = {"plumb_bob": "pinhole", "rational_polynomial": "pinhole", "equidistant": "fisheye"}


@dataclass(frozen=True)
class _Camera:
    path: Path
    entries: Entries

    def numbers(self, *keys: str, count: int | None = None) -> tuple[float, ...]:
        return self.entries.numbers(self.entries.first_of(*keys), count)

    @property
    def projection(self) -> tuple[float, ...]:
        return self.numbers(*PROJECTION_KEYS, count=12)

    @property
    def size(self) -> Size:
        [width] = self.numbers("width", "image_width", count=1)
        [height] = self.numbers("height", "image_height", count=1)
        return width, height

    @property
    def eyes(self) -> list[str | None]:
        """What each of its names says, the surest first."""
        header = self.entries.get("header")
        frame = header.get("frame_id") if isinstance(header, dict) else ""
        names = self.entries.get("camera_name"), frame, self.path.stem, self.path.parent.name
        return [eye_in(name) if isinstance(name, str) else None for name in names]

    def lens(self, told: str | None) -> Lens:
        model = self.entries.get("distortion_model")
        if model and model not in _MODELS:
            raise InputError(f"its distortion_model must be one of {', '.join(_MODELS)}")
        matrix = self.numbers("camera_matrix", "K", "k", count=9)
        distortion = self.numbers("distortion_coefficients", "D", "d")
        lens = lens_of(matrix, distortion, self.size, stated=_MODELS.get(model or ""), told=told)
        rotation = self.numbers("rectification_matrix", "R", "r", count=9)
        # A driver that does not rectify may leave it at zero.
        return replace(lens, rotation=rotation) if any(rotation) else lens


def read_ros(paths: Sequence[Path], files: Sequence[Entries], lens: str | None) -> RigFields:
    cameras = list(map(_Camera, paths, files))
    if len(cameras) > 2:
        raise InputError("give the files of two cameras, not more")
    if len(cameras) == 1:
        return _from_one(cameras[0])
    left, right = _left_then_right(*cameras)
    rig = from_projections(left.projection, right.projection, left.size)
    if rig["baseline_m"] == 0:
        raise InputError("hold no baseline; calibrate the two cameras as a stereo pair")
    # ROS puts the offset in the right camera's file. OAK-D puts it in the left's, with either sign.
    if right.projection[3] == 0:
        rig["baseline_m"] = abs(rig["baseline_m"])
    return rig | {"lenses": (left.lens(lens), right.lens(lens))}


def _from_one(camera: _Camera) -> RigFields:
    """The other camera is at the origin, with the same rectified view."""
    projection = camera.projection
    origin = [0 if at % 4 == 3 else value for at, value in enumerate(projection)]
    rig = from_projections(origin, projection, camera.size)
    if rig["baseline_m"] == 0:
        other = "left" if _eye(camera) == "r" else "right"
        raise InputError(f"holds no baseline; give the {other} camera's file too")
    return rig | {"baseline_m": abs(rig["baseline_m"])} if _eye(camera) == "l" else rig


def _eye(camera: _Camera) -> str | None:
    return next(filter(None, camera.eyes), None)


def _left_then_right(first: _Camera, second: _Camera) -> tuple[_Camera, _Camera]:
    for eyes in zip(first.eyes, second.eyes, strict=True):
        if set(eyes) == {"l", "r"}:
            return (first, second) if eyes[0] == "l" else (second, first)
    if first.projection[3] < second.projection[3]:
        raise InputError(
            "do not say which camera is the left, and their offsets are not in ROS's order;"
            " put left and right in the files' names"
        )
    return first, second
