"""What OpenCV's `stereoCalibrate` returns, or `stereoRectify`, or both."""

from dataclasses import replace

import numpy as np

from unhaze.core.calibration.entries import Entries
from unhaze.core.calibration.fields import RigFields, Size, from_pose, from_projections, lens_of
from unhaze.core.errors import InputError
from unhaze.core.lens import Lens

_MATRIX_NAMES = "K", "M", "cameraMatrix", "camera_matrix_"
_DISTORTION_NAMES = "D", "distCoeffs", "dist_coeffs_"
_MODELS = {
    **dict.fromkeys(("fisheye", "equidistant"), "fisheye"),
    **dict.fromkeys(("pinhole", "plumb_bob", "rational_polynomial", "radtan"), "pinhole"),
}


def read_opencv(entries: Entries, lens: str | None) -> RigFields:
    size = entries.pair("imageSize") if "imageSize" in entries else None
    if "image_width" in entries:
        size = entries.number("image_width"), entries.number("image_height")
    has_lenses = any(f"{name}1" in entries for name in _MATRIX_NAMES)
    if "P2" not in entries or (has_lenses and "R1" not in entries):
        lenses = [_lens(entries, eye, size, lens) for eye in "12"]
        rotation = np.reshape(entries.numbers("R", 9), (3, 3))
        return from_pose(lenses, rotation, np.array(entries.numbers("T", 3)))
    rig = from_projections(entries.numbers("P1", 12), entries.numbers("P2", 12), size)
    if not has_lenses:
        return rig
    left, right = (
        replace(_lens(entries, eye, size, lens), rotation=entries.numbers(f"R{eye}", 9))
        for eye in "12"
    )
    return rig | {"lenses": (left, right)}


def _lens(entries: Entries, eye: str, size: Size | None, told: str | None) -> Lens:
    matrix, distortion = (
        entries.first_of(*(name + eye for name in names))
        for names in (_MATRIX_NAMES, _DISTORTION_NAMES)
    )
    stated = _stated_lens(entries)
    return lens_of(
        entries.numbers(matrix, 9), entries.numbers(distortion), size, stated=stated, told=told
    )


def _stated_lens(entries: Entries) -> str | None:
    # OpenCV's own calibration sample writes this one.
    if "fisheye_model" in entries:
        return "fisheye" if entries.number("fisheye_model") else "pinhole"
    if "distortion_model" not in entries:
        return None
    if (model := entries["distortion_model"]) not in _MODELS:
        raise InputError(f"its distortion_model must be one of {', '.join(_MODELS)}")
    return _MODELS[model]
