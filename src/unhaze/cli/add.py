"""`unhaze add`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Option

from unhaze.cli.batch import Bits, Inputs, Overwrite, Right, report_batch
from unhaze.cli.console import announce_compiling
from unhaze.cli.options import Linear, MapScale, Seed, Sky
from unhaze.cli.rig_options import Baseline, Calib, Focal, LensKind, chosen_rig
from unhaze.core.errors import InputError
from unhaze.fog.options import DEFAULT_AIRLIGHT, DEFAULT_AMOUNT, Weather


class Extra(str, Enum):
    TRANSMISSION = "transmission"


def add(
    inputs: Inputs,
    right: Right = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A file or folder. [default: beside the input, NAME_foggy]"),
    ] = None,
    disparity: Annotated[
        Path | None, Option(help="The left view's: a 16-bit PNG, or floats; or a folder of them.")
    ] = None,
    depth: Annotated[Path | None, Option(help="Or its depth: floats, in metres.")] = None,
    map_scale: MapScale = None,
    bits: Bits = None,
    calib: Calib = None,
    focal: Focal = None,
    baseline: Baseline = None,
    lens: LensKind = None,
    beta: Annotated[float | None, Option(help="The density, a metre.")] = None,
    visibility: Annotated[
        float | None, Option(help="Or the metres at which 5% of the contrast is left.")
    ] = None,
    amount: Annotated[
        float | None,
        Option(help=f"Or the light lost at the median distance. [default: {DEFAULT_AMOUNT}]"),
    ] = None,
    airlight: Annotated[
        str | None, Option(help=f"GREY or R,G,B, from 0 to 1. [default: {DEFAULT_AIRLIGHT}]")
    ] = None,
    kind: Annotated[
        str, Option(help="plain, camera (sensor noise), aerial (blue distance), dust or night.")
    ] = "plain",
    linear: Linear = False,
    exact: Annotated[
        bool, Option("--exact", help="The map is ground truth: neither check nor filter it.")
    ] = False,
    sky: Sky = True,
    preset: Annotated[
        str | None,
        Option(
            help="bidnet: beta 0.01 and a random grey airlight. lsfd: depth from 0 to 1,"
            " a random beta from 1 to 2.5, blur, and the brightest colour as airlight."
        ),
    ] = None,
    seed: Seed = 0,
    blur: Annotated[
        float | None, Option(help="For lsfd: pixels at the far end. [default: 1.5]")
    ] = None,
    save: Annotated[
        Extra | None, Option(help="Also write NAME_transmission.png, in 16 bits.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Put fog into stereo pairs, or photos with a depth map. An input is never overwritten."""
    weather = Weather(beta, visibility, amount, _levels(airlight), linear, kind=kind)
    if disparity and depth:
        raise InputError("give --disparity or --depth, not both")
    if not (right or disparity or depth):
        raise InputError("fog needs distance: give --right, --depth or --disparity")
    # One view's depth needs only the lens.
    needs_baseline = bool(right or disparity) or focal is None
    rig = chosen_rig(calib, focal, baseline if needs_baseline else baseline or 1.0, lens)
    weather.with_preset(preset, blur).check_scale(is_metric=bool(rig or depth))

    announce_compiling()
    from unhaze.batch.add import DepthFile, fog_files
    from unhaze.batch.jobs import plan_jobs
    from unhaze.io.folders import list_files

    maps = disparity or depth
    is_cityscapes = bool(calib and calib[0].suffix.lower() == ".json") and map_scale is None
    depth_file = DepthFile(maps, depth is None, map_scale, int(is_cityscapes), exact, sky)
    also_read = [path for path in (maps, *(calib or [])) if path]
    also_read += [maps / name for name in list_files(maps)] if maps else []
    plan = plan_jobs(
        inputs,
        right=right,
        output=output,
        mark="_foggy",
        save=[save.value] if save else [],
        also_read=also_read,
        overwrite=overwrite,
    )
    weathers = [
        weather.with_preset(preset, blur, seed, job[0].name.as_posix()) for job in plan.jobs
    ]
    report_batch(plan, fog_files(plan.jobs, depth_file, rig, weathers, bits), "Fogging")


def _levels(airlight: str | None) -> list[float] | None:
    try:
        return None if airlight is None else [float(level) for level in airlight.split(",")]
    except ValueError:
        raise InputError(f"airlight must be GREY or R,G,B, not {airlight!r}") from None
