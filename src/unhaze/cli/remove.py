"""`unhaze remove`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from unhaze.cli.console import say, with_progress
from unhaze.core.errors import InputError
from unhaze.pipeline.options import Options


class Extra(str, Enum):
    TRANSMISSION = "transmission"


def remove(
    inputs: Annotated[
        list[Path],
        Argument(help="Pictures or folders; with --right, the left one.", readable=False),
    ],
    right: Annotated[
        Path | None,
        Option(help="The right view: a file, or a folder paired by name.", readable=False),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A file or folder. [default: beside the input, as NAME_dehazed]"
        ),
    ] = None,
    method: Annotated[
        str, Option(help="A name from `unhaze methods`, or NAME=MODEL.onnx.")
    ] = Options.method,
    strength: Annotated[float, Option(help="From 0 (no change) to 1.")] = Options.strength,
    save: Annotated[
        Extra | None, Option(help="Also write NAME_transmission.png, in 16 bits.")
    ] = None,
    look: Annotated[
        str,
        Option(
            help="physical only removes haze, which darkens; natural brightens a gloomy result;"
            " bright stays within half a stop of the input."
        ),
    ] = Options.look,
    luminance_only: Annotated[
        bool, Option("--luminance-only", help="Keep hue and saturation.")
    ] = False,
    mask: Annotated[Path | None, Option(help="A grey picture: black is left as it is.")] = None,
) -> None:
    """Take the haze out of photos or stereo pairs. An input is never overwritten."""
    options = Options(method, strength, look, luminance_only)
    if mask and right:
        raise InputError("--mask is for single images: one mask cannot fit both eyes")

    from unhaze.pipeline.files import run_jobs
    from unhaze.pipeline.jobs import plan_jobs

    plan = plan_jobs(
        inputs,
        right=right,
        output=output,
        save_transmission=save is not None,
        also_read=[mask] if mask else [],
    )
    for line in plan.problems:
        say(line)
    failed = bool(plan.problems)
    outcomes = with_progress(run_jobs(plan.jobs, options, mask), "Dehazing", len(plan.jobs))
    for outcome, job in zip(outcomes, plan.jobs, strict=True):
        for line in [outcome.problem] if outcome.problem else outcome.notices:
            say(line)
        failed |= outcome.problem is not None
        if not outcome.problem:
            for view in job:
                print(typer.format_filename(view.target))
    if failed:
        raise typer.Exit(1)
