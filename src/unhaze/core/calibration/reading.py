"""Telling which kind of calibration some files hold, and wording what is wrong with them."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from unhaze.core.calibration import datasets
from unhaze.core.calibration.entries import Entries
from unhaze.core.calibration.fields import RigFields
from unhaze.core.calibration.kalibr import read_kalibr
from unhaze.core.calibration.opencv import read_opencv
from unhaze.core.calibration.parsing import parse
from unhaze.core.calibration.ros import PROJECTION_KEYS, read_ros
from unhaze.core.errors import InputError
from unhaze.core.text import read_settings

_FORMATS = "an OpenCV, ROS, Kalibr, KITTI, Cityscapes, DrivingStereo or Middlebury calibration"


def read_calibration(paths: Sequence[Path], lens: str | None) -> RigFields:
    """Its errors do not name the files."""
    try:
        return _rig_of(paths, [parse(read_settings(path)) for path in paths], lens)
    except OSError as error:
        which = f"{error.filename}: " if len(paths) > 1 else ""
        raise InputError(f"{which}{error.strerror}") from error
    except KeyError as error:
        raise InputError(f"has no {error}, so it is not {_FORMATS}") from error
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"is not valid YAML{line}, nor {_FORMATS}") from error
    except (yaml.YAMLError, RecursionError, TypeError) as error:
        raise InputError(f"is not {_FORMATS}") from error
    except (ValueError, ArithmeticError) as error:
        raise InputError(str(error)) from error


def _rig_of(paths: Sequence[Path], files: list[Entries], lens: str | None) -> RigFields:
    if all(file.keys() & PROJECTION_KEYS for file in files):
        return read_ros(paths, files, lens)
    entries = Entries.joined(files)
    if "intrinsic" in entries:
        return datasets.read_cityscapes(entries)
    if isinstance(entries.get("cam0"), dict):
        return read_kalibr(entries, lens)
    if "cam0" in entries:
        return datasets.read_middlebury(entries)
    if "P_rect_101" in entries:
        return datasets.read_driving_stereo(entries)
    if "P_rect_02" in entries or isinstance(entries.get("P2"), list):
        return datasets.read_kitti(entries)
    if entries.keys() & {"T", "P2"}:
        return read_opencv(entries, lens)
    if entries.keys() & {"M1", "K1", "cameraMatrix1", "camera_matrix"}:
        raise InputError("holds no baseline; give the file with R and T, or P1 and P2, too")
    raise InputError(f"is not {_FORMATS}")
