"""`unhaze remove`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from unhaze.cli.batch import Inputs, Look, Right, Save, report_batch
from unhaze.core.errors import InputError
from unhaze.pipeline.options import Options


def remove(
    inputs: Inputs,
    right: Right = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A file or folder. [default: beside the input, as NAME_dehazed]"
        ),
    ] = None,
    method: Annotated[
        str,
        Option(help="A name from `unhaze methods`, NAME=WEIGHTS, MODEL.onnx or module:function."),
    ] = Options.method,
    strength: Annotated[float, Option(help="From 0 (no change) to 1.")] = Options.strength,
    save: Save = None,
    look: Look = None,
    luminance_only: Annotated[
        bool, Option("--luminance-only", help="Keep hue and saturation.")
    ] = False,
    mask: Annotated[Path | None, Option(help="A grey picture: black is left as it is.")] = None,
) -> None:
    """Take the haze out of photos or stereo pairs. An input is never overwritten."""
    options = Options(method, strength, look, luminance_only)
    if mask and right:
        raise InputError("--mask is for single images: one mask cannot fit both eyes")

    from unhaze.pipeline.files import dehaze_files
    from unhaze.pipeline.jobs import plan_jobs

    plan = plan_jobs(
        inputs,
        right=right,
        output=output,
        mark="_dehazed",
        save_transmission=save is not None,
        also_read=[mask] if mask else [],
    )
    report_batch(plan, dehaze_files(plan.jobs, options, mask), "Dehazing")
