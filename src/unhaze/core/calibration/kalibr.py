"""Kalibr's camera chains."""

import numpy as np

from unhaze.core.calibration.entries import Entries
from unhaze.core.calibration.fields import RigFields, from_pose, lens_of
from unhaze.core.errors import InputError
from unhaze.core.lens import Lens

_MODELS = {"radtan": "pinhole", "none": "pinhole", "equidistant": "fisheye"}


def read_kalibr(entries: Entries, lens: str | None) -> RigFields:
    if "cam1" not in entries:
        raise InputError("is a Kalibr chain of one camera, and a rig needs cam0 and cam1")
    left, right = entries.section("cam0"), entries.section("cam1")
    lenses = _lens(left, lens), _lens(right, lens)
    pose = _left_to_right(left, right)
    return from_pose(lenses, pose[:3, :3], pose[:3, 3])


def _lens(camera: Entries, told: str | None) -> Lens:
    model = camera.get("distortion_model", "none")
    if camera["camera_model"] != "pinhole" or model not in _MODELS:
        raise InputError(
            f"its camera is {camera['camera_model']!r} with {model!r} distortion; only pinhole"
            " cameras, with radtan or equidistant distortion, are read"
        )
    if "distortion_model" not in camera and camera.get("distortion_coeffs"):
        raise InputError("has distortion_coeffs, but no distortion_model to say what they mean")
    fx, fy, x, y = camera.numbers("intrinsics", 4)
    distortion = () if model == "none" else camera.numbers("distortion_coeffs")
    matrix, size = (fx, 0, x, 0, fy, y, 0, 0, 1), camera.pair("resolution")
    return lens_of(matrix, distortion, size, stated=_MODELS[model], told=told)


def _left_to_right(left: Entries, right: Entries) -> np.ndarray:
    """`T_a_b` takes b's coordinates to a's. A chain may place each camera only against its IMU."""

    def pose(camera: Entries, key: str) -> np.ndarray:
        return np.reshape(camera.numbers(key, 16), (4, 4))

    def from_imu(camera: Entries) -> np.ndarray:
        if "T_cam_imu" in camera:
            return pose(camera, "T_cam_imu")
        if "T_imu_cam" in camera:
            return np.linalg.inv(pose(camera, "T_imu_cam"))
        raise InputError("does not place its cameras: it needs T_cn_cnm1, T_cam_imu or T_imu_cam")

    if "T_cn_cnm1" in right:
        return pose(right, "T_cn_cnm1")
    return from_imu(right) @ np.linalg.inv(from_imu(left))
