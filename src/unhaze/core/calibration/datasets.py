"""The calibrations that come with public data sets."""

import math

from unhaze.core.calibration.entries import Entries
from unhaze.core.calibration.fields import RigFields, from_matrices, from_projections
from unhaze.core.lens import Lens


def read_cityscapes(entries: Entries) -> RigFields:
    fx, u0, v0 = map(entries.section("intrinsic").number, ("fx", "u0", "v0"))
    baseline_m = entries.section("extrinsic").number("baseline")
    return {"focal_px": fx, "baseline_m": baseline_m, "centre_px": (u0, v0)}


def read_middlebury(entries: Entries) -> RigFields:
    left, right = entries.numbers("cam0", 9), entries.numbers("cam1", 9)
    size = entries.number("width"), entries.number("height")
    return from_matrices(left, right, entries.number("baseline") / 1000, size)


def read_driving_stereo(entries: Entries) -> RigFields:
    # Its half-size files leave P_rect_103 at full size, which would double the baseline.
    rig = _projected(entries, "P_rect_101", "P_rect_103", "S_rect_101")
    length_m = math.hypot(*entries.numbers("T_103", 3))
    return rig | {"baseline_m": math.copysign(length_m, rig["baseline_m"])}


def read_kitti(entries: Entries) -> RigFields:
    if "P_rect_02" not in entries:
        return _projected(entries, "P2", "P3")
    rig = _projected(entries, "P_rect_02", "P_rect_03", "S_rect_02")
    if "K_02" not in entries:
        return rig
    left, right = (
        Lens(
            entries.numbers(f"K_{camera}", 9),
            entries.numbers(f"D_{camera}", 5),
            entries.numbers(f"R_rect_{camera}", 9),
            entries.pair(f"S_{camera}"),
        )
        for camera in ("02", "03")
    )
    return rig | {"lenses": (left, right)}


def _projected(entries: Entries, left_key: str, right_key: str, size_key: str = "") -> RigFields:
    size = entries.pair(size_key) if size_key in entries else None
    return from_projections(entries.numbers(left_key, 12), entries.numbers(right_key, 12), size)
