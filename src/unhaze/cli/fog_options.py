"""The options that `add` and `dataset stereo` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unhaze.cli.console import say
from unhaze.core.errors import InputError
from unhaze.io.rig import Rig

Calib = Annotated[
    Path | None, Option(help="A Cityscapes, KITTI, DrivingStereo or Middlebury calibration.")
]
Focal = Annotated[float | None, Option(help="Or the focal length, in pixels...")]
Baseline = Annotated[float | None, Option(help="...and the baseline, in metres.")]
MapScale = Annotated[
    float | None,
    Option(help="The stored value of one pixel, or metre. [default: 256 for 16-bit disparity]"),
]
Linear = Annotated[bool, Option("--linear", help="Blend light, rather than sRGB values.")]
Sky = Annotated[bool, Option(help="Look for sky. Indoors, a blank white wall may pass for one.")]
Seed = Annotated[int, Option(help="Draws whatever the preset leaves to chance.")]


def chosen_rig(calib: Path | None, focal: float | None, baseline: float | None) -> Rig | None:
    if (focal, baseline) == (None, None):
        if calib is None:
            return None
        rig = Rig.load(calib)
        say(f"{calib}: focal length {rig.focal_px:.6g} px, baseline {rig.baseline_m:.4g} m")
        return rig
    if calib or focal is None or baseline is None:
        raise InputError("give either --calib, or both --focal and --baseline")
    return Rig(focal, baseline)
