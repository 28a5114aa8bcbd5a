"""From a calibration's matrices to the fields of a `Rig`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.lens import Lens

# The arguments of a `Rig`, by name.
RigFields = dict[str, Any]
Size = tuple[float, float]

_NOT_SIDE_BY_SIDE = "the cameras are not side by side"


def from_pose(lenses: Sequence[Lens], rotation: np.ndarray, translation: np.ndarray) -> RigFields:
    """The pose takes the left camera's coordinates to the right's. Both turn to face square on."""
    to_right = -rotation.T @ translation
    baseline_m = float(np.linalg.norm(to_right))
    if not abs(to_right[0]) > 0.7 * baseline_m:
        raise InputError(_NOT_SIDE_BY_SIDE)
    across = to_right / baseline_m
    down = np.cross([0, 0, 1], across) / math.hypot(*across[:2])
    turn = np.array([across, down, np.cross(across, down)])
    left, right = (
        replace(lens, rotation=tuple(own.ravel().tolist()))
        for lens, own in zip(lenses, (turn, turn @ rotation.T), strict=True)
    )
    signed_m = math.copysign(baseline_m, to_right[0])
    rig = from_matrices(left.matrix, left.matrix, signed_m, left.size_px)
    return rig | {"lenses": (left, right)}


def from_projections(left: Sequence[float], right: Sequence[float], size: Size | None) -> RigFields:
    """Each one's last column is its camera's shift from a common origin, times the focal length."""
    if not min(left[0], right[0]) > 0:
        raise InputError("a projection's focal length must be above 0")
    if abs(left[7] - right[7]) > abs(left[3] - right[3]):
        raise InputError(_NOT_SIDE_BY_SIDE)
    return from_matrices(left, right, (left[3] - right[3] * (left[0] / right[0])) / left[0], size)


def from_matrices(
    left: Sequence[float], right: Sequence[float], baseline_m: float, size: Size | None
) -> RigFields:
    """From two flat matrices of three rows: camera matrices, or projections."""
    centre_px = left[2], left[len(left) // 3 + 2]
    view = {"focal_px": left[0], "centre_px": centre_px, "size_px": size}
    return view | {"baseline_m": baseline_m, "offset_px": right[2] - left[2]}


def lens_of(
    matrix: tuple[float, ...],
    distortion: tuple[float, ...],
    size: Size | None,
    *,
    stated: str | None,
    told: str | None,
) -> Lens:
    """`stated` is the kind of lens that the file names, and `told` the one that the user does."""
    if stated and told and stated != told:
        raise InputError(f"says that its lenses are {stated}, not {told}")
    if not (stated or told) and len(distortion) == 4:
        raise InputError(
            "four distortion coefficients may be a fisheye's or a pinhole's, and it does not say"
            ' which; give --lens fisheye or --lens pinhole (in Python, lens="fisheye")'
        )
    is_fisheye = (stated or told) == "fisheye"
    # Some drivers fill a fisheye's four coefficients out with zeros.
    if is_fisheye and not any(distortion[4:]):
        distortion = distortion[:4]
    return Lens(matrix, distortion, size_px=size, is_fisheye=is_fisheye)
