"""`unhaze view`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unhaze.cli.batch import Bits, Denoise, Layout, Look, Method, Overwrite, Strength
from unhaze.cli.console import announce_compiling, serve
from unhaze.cli.options import Browser, Port
from unhaze.cli.rig_options import Baseline, Calib, Focal, LensKind, Rectified, chosen_rig
from unhaze.core.errors import InputError
from unhaze.io.formats import is_video_name
from unhaze.options import Options


def view(
    picture: Annotated[Path, Argument(help="A photo, a 3D photo, or with --right the left view.")],
    right: Annotated[Path | None, Option(help="The right view.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Where Save writes, as for `unhaze remove`.")
    ] = None,
    method: Method = Options.method,
    strength: Strength = Options.strength,
    look: Look = None,
    denoise: Denoise = Options.denoise,
    layout: Layout = None,
    bits: Bits = None,
    calib: Calib = None,
    focal: Focal = None,
    baseline: Baseline = None,
    lens: LensKind = None,
    rectified: Rectified = False,
    port: Port = 0,
    browser: Browser = True,
    overwrite: Overwrite = False,
) -> None:
    """Try methods and strengths on a local page, and save the one that you like."""
    options = Options(
        method,
        strength,
        look,
        denoise=denoise,
        bits=bits,
        rig=chosen_rig(calib, focal, baseline, lens, rectified),
    )
    if picture.is_dir() or is_video_name(picture):
        raise InputError(f"{picture}: the page shows one still; try a video with remove --duration")

    announce_compiling()
    from unhaze.batch.jobs import plan_jobs
    from unhaze.web.view import Viewer

    plan = plan_jobs(
        [picture],
        right=right,
        output=output,
        mark="_dehazed",
        also_read=calib or [],
        overwrite=overwrite,
    )
    if plan.problems:
        raise InputError(plan.problems[0])
    serve(Viewer(plan.jobs[0], options, layout).server(port), browser)
