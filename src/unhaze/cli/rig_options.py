"""The options that describe a stereo camera."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unhaze.cli.console import say
from unhaze.core.errors import InputError
from unhaze.core.rig import Rig

Calib = Annotated[
    list[Path] | None,
    Option(help="An OpenCV, ROS, Kalibr, KITTI, Cityscapes or Middlebury file. Repeat it for two."),
]
Focal = Annotated[float | None, Option(help="Or the focal length, in pixels.")]
Baseline = Annotated[
    float | None, Option(help="In metres: with --focal, or in place of the file's.")
]
LensKind = Annotated[
    str | None, Option("--lens", help="fisheye or pinhole, for a --calib file that does not say.")
]
Rectified = Annotated[
    bool, Option("--rectified", help="The views are rectified already. [default: by their content]")
]


def chosen_rig(
    calib: list[Path] | None,
    focal: float | None,
    baseline: float | None,
    lens: str | None,
    rectified: bool = False,
) -> Rig | None:
    if calib and focal is None:
        rig = Rig.load(*calib, baseline_m=baseline, lens=lens)
        say(f"{calib[0]}: focal length {rig.focal_px:.6g} px, baseline {rig.baseline_m:.4g} m")
        return rig.rectified() if rectified else rig
    if lens and not calib:
        raise InputError("--lens says how to read a calibration, so it needs --calib")
    if calib or (focal is None) != (baseline is None):
        raise InputError("give either --calib, or both --focal and --baseline")
    return None if focal is None or baseline is None else Rig(focal, baseline)
