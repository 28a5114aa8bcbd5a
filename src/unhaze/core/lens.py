"""One camera of a rig, before its frames are rectified."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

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
        check_finite(*self.matrix, *self.distortion, *self.rotation, *(self.size_px or ()))
        if min(self.matrix[0], self.matrix[4], *(self.size_px or ())) <= 0:
            raise InputError("a focal length and an image size must be above 0")
        if len(self.distortion) not in ((4,) if self.is_fisheye else (0, 4, 5, 8, 12, 14)):
            model = "a fisheye's" if self.is_fisheye else "a pinhole's"
            raise InputError(f"{model} distortion cannot have {len(self.distortion)} coefficients")
        if any(self.matrix[6:8]):
            raise InputError("a camera matrix must end in 0, 0, 1; is it transposed?")
        rotation = np.reshape(self.rotation, (3, 3))
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02):
            raise InputError("the matrix that turns a camera is not a rotation")

    def suits(self, width: int, height: int) -> bool:
        return self.size_px is None or is_resize_of(self.size_px, width, height)


def is_resize_of(size_px: tuple[float, float], width: int, height: int) -> bool:
    scale = width / size_px[0]
    return abs(size_px[1] * scale - height) <= max(1.0, scale)


def check_finite(*numbers: object) -> None:
    if not all(isinstance(value, Real) and math.isfinite(value) for value in numbers):
        raise InputError("a calibration must hold finite numbers")
