"""Reading calibration files, each kind by its content."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from unhaze.core.errors import InputError
from unhaze.core.lens import Lens
from unhaze.core.text import read_settings

_FORMATS = "an OpenCV, ROS, Kalibr, KITTI, Cityscapes, DrivingStereo or Middlebury calibration"
_ENTRY = re.compile(r"^[ \t]*(\w+)[ \t]*[:=](.*)", re.MULTILINE)
_OPENCV_HEADING = re.compile(r"^%YAML.*", re.MULTILINE)
# What marks KITTI's or Middlebury's lines, which are not YAML.
_PLAIN_TEXT = re.compile(r"^[ \t]*(cam0\s*=|P(_rect_\d+|\d)\s*:[ \t]*[-+\d])", re.MULTILINE)
# OpenCV's T is in whatever unit the chessboard was measured in.
_LONGEST_BASELINE_M = 3.0
_OPENCV_NAMES = {
    "K": ("M", "K", "cameraMatrix", "camera_matrix_"),
    "D": ("D", "distCoeffs", "dist_coeffs_"),
}
_ROS_MODELS = ("plumb_bob", "rational_polynomial", "equidistant")
_ROS_NAMES = {
    "K": "camera_matrix",
    "D": "distortion_coefficients",
    "R": "rectification_matrix",
    "P": "projection_matrix",
    "width": "image_width",
    "height": "image_height",
}

Entries = dict[str, Any]
# The arguments of a `Rig`, by name.
RigFields = dict[str, Any]


def read_calibration(paths: Sequence[Path], *, trusts_unit: bool) -> RigFields:
    names = " and ".join(map(str, paths))
    try:
        return _rig_of([_read(path) for path in paths], trusts_unit=trusts_unit)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    except KeyError as error:
        raise InputError(f"{names}: has no {error}, so it is not {_FORMATS}") from error
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{names}: is not valid YAML{line}, nor {_FORMATS}") from error
    except (yaml.YAMLError, AttributeError, RecursionError) as error:
        raise InputError(f"{names}: is not {_FORMATS}") from error
    except (ValueError, TypeError, ArithmeticError) as error:
        raise InputError(f"{names}: {error}") from error


def _read(path: Path) -> Entries:
    text = _OPENCV_HEADING.sub("", read_settings(path))
    if not text.strip():
        raise InputError("is empty")
    if text.lstrip().startswith("{"):
        return json.loads(text)
    if not _PLAIN_TEXT.search(text):
        # This loader builds only strings, lists and dicts, and passes over OpenCV's tags.
        return next(yaml.load_all(text.expandtabs(), yaml.BaseLoader), None) or {}
    entries: Entries = {}
    for key, value in _ENTRY.findall(text):
        words = re.findall(r"[^\s;\[\]]+", value)
        if entries.setdefault(key, words) != words:
            raise InputError(f"gives {key} twice, with different values")
    return entries


def _rig_of(files: list[Entries], *, trusts_unit: bool) -> RigFields:
    if all(file.keys() & {"projection_matrix", "P", "p"} for file in files):
        return _ros(files)
    entries = {key: value for file in files for key, value in file.items()}
    if "intrinsic" in entries:
        fx, u0, v0 = (_number(entries["intrinsic"], key) for key in ("fx", "u0", "v0"))
        baseline_m = _number(entries["extrinsic"], "baseline")
        return {"focal_px": fx, "baseline_m": baseline_m, "centre_px": (u0, v0)}
    if "cam0" in entries:
        return _kalibr(entries) if isinstance(entries["cam0"], dict) else _middlebury(entries)
    if "P_rect_101" in entries:
        # Its half-size files leave P_rect_103 at full size, which would double the baseline.
        rig = _from_projections(entries, "P_rect_101", "P_rect_103", "S_rect_101")
        length_m = math.hypot(*_numbers(entries, "T_103", 3))
        return rig | {"baseline_m": math.copysign(length_m, rig["baseline_m"])}
    if "P_rect_02" in entries:
        return _kitti(entries)
    if isinstance(entries.get("P2"), list):
        return _from_projections(entries, "P2", "P3")
    if not entries.keys() & {"T", "P2"}:
        raise InputError(f"is not {_FORMATS}")
    rig = _opencv(entries)
    if rig["baseline_m"] > _LONGEST_BASELINE_M and not trusts_unit:
        raise InputError(
            f"its baseline, {rig['baseline_m']:.4g}, is not in metres; give the baseline too"
        )
    return rig


def _middlebury(entries: Entries) -> RigFields:
    left, right = (_numbers(entries, key, 9) for key in ("cam0", "cam1"))
    size = _number(entries, "width"), _number(entries, "height")
    baseline_m = _number(entries, "baseline") / 1000
    return _rectified(left, right, baseline_m, size)


def _kitti(entries: Entries) -> RigFields:
    rig = _from_projections(entries, "P_rect_02", "P_rect_03", "S_rect_02")
    if "K_02" not in entries:
        return rig
    left, right = (
        Lens(
            _numbers(entries, f"K_{camera}", 9),
            _numbers(entries, f"D_{camera}", 5),
            _numbers(entries, f"R_rect_{camera}", 9),
            _pair(entries, f"S_{camera}"),
        )
        for camera in ("02", "03")
    )
    return rig | {"lenses": (left, right)}


def _ros(files: list[Entries]) -> RigFields:
    """A file for each camera, as calibration saves it or as its topic prints it."""
    cameras = [
        {
            key: file[name]
            for key, long in _ROS_NAMES.items()
            for name in (key.lower(), key, long)
            if name in file
        }
        | {"model": file.get("distortion_model") or "plumb_bob"}
        for file in files
    ]
    cameras.sort(key=lambda camera: abs(_numbers(camera, "P", 12)[3]))
    left, right = _numbers(cameras[0], "P", 12), _numbers(cameras[-1], "P", 12)
    if right[3] == 0:
        raise InputError("holds no baseline; give the right camera's file too")
    size = _number(cameras[0], "width"), _number(cameras[0], "height")
    rig = _rectified(left, right, -right[3] / right[0], size)
    if len(cameras) == 1:
        return rig
    if any(camera["model"] not in _ROS_MODELS for camera in cameras):
        raise InputError(f"its distortion_model must be one of {', '.join(_ROS_MODELS)}")
    first, second = (
        Lens(
            _numbers(c, "K", 9),
            _numbers(c, "D"),
            _numbers(c, "R", 9),
            size,
            c["model"] == "equidistant",
        )
        for c in cameras
    )
    return rig | {"lenses": (first, second)}


def _kalibr(entries: Entries) -> RigFields:
    lenses = []
    for camera in entries["cam0"], entries["cam1"]:
        model = camera["camera_model"], camera.get("distortion_model", "none")
        if model[0] != "pinhole" or model[1] not in ("radtan", "equidistant", "none"):
            raise InputError(
                "only pinhole cameras, with radtan or equidistant distortion, are read"
            )
        fx, fy, x, y = _numbers(camera, "intrinsics", 4)
        distortion = () if model[1] == "none" else _numbers(camera, "distortion_coeffs", 4)
        size, is_fisheye = _pair(camera, "resolution"), model[1] == "equidistant"
        lenses.append(
            Lens((fx, 0, x, 0, fy, y, 0, 0, 1), distortion, size_px=size, is_fisheye=is_fisheye)
        )
    pose = np.reshape(_numbers(entries["cam1"], "T_cn_cnm1", 16), (4, 4))
    return _from_pose(lenses, pose[:3, :3], pose[:3, 3])


def _opencv(entries: Entries) -> RigFields:
    """What `stereoCalibrate` returns, or `stereoRectify`, or both."""
    size = _pair(entries, "imageSize") if "imageSize" in entries else None
    if "image_width" in entries:
        size = _number(entries, "image_width"), _number(entries, "image_height")
    named = {
        f"{key}{eye}": entries[f"{name}{eye}"]
        for key, names in _OPENCV_NAMES.items()
        for name in names
        for eye in "12"
        if f"{name}{eye}" in entries
    }
    lenses = [
        Lens(_numbers(named, f"K{eye}", 9), _numbers(named, f"D{eye}"), size_px=size)
        for eye in ("12" if named or "P2" not in entries else "")
    ]
    if "P2" not in entries or (lenses and "R1" not in entries):
        rotation = np.reshape(_numbers(entries, "R", 9), (3, 3))
        return _from_pose(lenses, rotation, np.array(_numbers(entries, "T", 3)))
    rig = _from_projections(entries, "P1", "P2") | {"size_px": size}
    if not lenses:
        return rig
    left, right = (
        replace(lens, rotation=_numbers(entries, key, 9))
        for lens, key in zip(lenses, ("R1", "R2"), strict=True)
    )
    return rig | {"lenses": (left, right)}


def _from_pose(lenses: list[Lens], rotation: np.ndarray, translation: np.ndarray) -> RigFields:
    """The pose takes the left camera's coordinates to the right's. Both turn to face square on."""
    to_right = -rotation.T @ translation
    baseline_m = float(np.linalg.norm(to_right))
    if not abs(to_right[0]) > 0.7 * baseline_m:
        raise InputError("the cameras are not side by side")
    across = to_right / baseline_m
    down = np.cross([0, 0, 1], across) / math.hypot(*across[:2])
    turn = np.array([across, down, np.cross(across, down)])
    left, right = (
        replace(lens, rotation=tuple(own.ravel().tolist()))
        for lens, own in zip(lenses, (turn, turn @ rotation.T), strict=True)
    )
    signed_m = math.copysign(baseline_m, to_right[0])
    return _rectified(left.matrix, left.matrix, signed_m, left.size_px) | {"lenses": (left, right)}


def _from_projections(
    entries: Entries, left_key: str, right_key: str, size_key: str = ""
) -> RigFields:
    left, right = _numbers(entries, left_key, 12), _numbers(entries, right_key, 12)
    size = _pair(entries, size_key) if size_key in entries else None
    return _rectified(left, right, (left[3] - right[3]) / left[0], size)


def _rectified(
    left: Sequence[float], right: Sequence[float], baseline_m: float, size: Sequence[float] | None
) -> RigFields:
    """From two flat matrices of three rows: camera matrices, or projections."""
    centre_px = left[2], left[len(left) // 3 + 2]
    view = {"focal_px": left[0], "centre_px": centre_px, "size_px": size}
    return view | {"baseline_m": baseline_m, "offset_px": right[2] - left[2]}


def _numbers(entries: Entries, key: str, count: int | None = None) -> tuple[float, ...]:
    """Of a number, a list, a list of rows, or a matrix with its `data`."""
    value = entries[key]["data"] if isinstance(entries[key], dict) else entries[key]
    rows = value[:20] if isinstance(value, list) else [value]
    words = [word for row in rows for word in (row[:20] if isinstance(row, list) else [row])]
    if count is not None and len(words) != count:
        raise InputError(f"{key} has {len(words)} numbers, not {count}")
    if not all(isinstance(word, str | int | float) for word in words):
        raise InputError(f"{key} must hold numbers")
    try:
        return tuple(map(float, words))
    except ValueError as error:
        raise InputError(f"{key} must hold numbers: {error}") from error


def _number(entries: Entries, key: str) -> float:
    return _numbers(entries, key, 1)[0]


def _pair(entries: Entries, key: str) -> tuple[float, float]:
    first, second = _numbers(entries, key, 2)
    return first, second
