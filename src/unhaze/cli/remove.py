"""`unhaze remove`."""

import math
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Option

from unhaze.cli.batch import (
    Bits,
    Denoise,
    Inputs,
    Layout,
    Look,
    Method,
    Overwrite,
    Right,
    Strength,
    report_batch,
)
from unhaze.cli.console import announce_compiling, with_progress
from unhaze.cli.options import Cluster, Device, Jobs, as_seen_by
from unhaze.cli.rig_options import Baseline, Calib, Focal, LensKind, Rectified, chosen_rig
from unhaze.core.errors import InputError
from unhaze.core.result import MAPS
from unhaze.io.clip import Clip
from unhaze.options import Options

Extra = Enum("Extra", {name: name for name in (*MAPS, "visibility")}, type=str)  # type: ignore[misc]


def remove(
    inputs: Inputs,
    right: Right = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A file or folder. [default: beside the input, as NAME_dehazed]"
        ),
    ] = None,
    method: Method = Options.method,
    strength: Strength = Options.strength,
    save: Annotated[
        list[Extra] | None,
        Option(help="Also write a 16-bit map, as NAME_transmission.png, or NAME_visibility.csv."),
    ] = None,
    look: Look = None,
    denoise: Denoise = Options.denoise,
    luminance_only: Annotated[
        bool, Option("--luminance-only", help="Keep hue and saturation.")
    ] = False,
    mask: Annotated[Path | None, Option(help="A grey picture: black is left as it is.")] = None,
    layout: Layout = None,
    bits: Bits = None,
    calib: Calib = None,
    focal: Focal = None,
    baseline: Baseline = None,
    lens: LensKind = None,
    rectified: Rectified = False,
    start: Annotated[float, Option(help="For a video: the seconds to skip.")] = 0.0,
    duration: Annotated[float | None, Option(help="For a video: the seconds to take.")] = None,
    lossless: Annotated[bool, Option("--lossless", help="For a video: code it exactly.")] = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Take the haze out of photos, stereo pairs and video. An input is never overwritten."""
    rig = chosen_rig(calib, focal, baseline, lens, rectified)
    options = Options(method, strength, look, luminance_only, rig, device, denoise, bits)
    clip = Clip(start, math.inf if duration is None else duration, lossless or strength == 0)
    if mask and right:
        raise InputError("--mask is for single images: one mask cannot fit both eyes")
    if layout and right:
        raise InputError(
            "--layout is for one file that holds both eyes, so it cannot go with --right"
        )
    saved = [extra.value for extra in save or []]
    if "visibility" in saved and not rig:
        raise InputError("visibility needs metres: give --calib, or --focal and --baseline")

    announce_compiling()
    from unhaze.batch.jobs import plan_jobs
    from unhaze.batch.remove import dehaze_files, is_video_job
    from unhaze.batch.workers import open_workers

    plan = plan_jobs(
        [as_seen_by(cluster, path) for path in inputs],
        right=as_seen_by(cluster, right),
        output=as_seen_by(cluster, output),
        mark="_dehazed",
        with_videos=True,
        save=saved,
        also_read=[path for path in (mask, *(calib or [])) if path],
        overwrite=overwrite,
        is_trial=start > 0 or duration is not None,
    )
    place = plan.jobs[0][0].target if plan.jobs else Path()
    with open_workers(jobs, cluster, place.absolute()) as workers:
        outcomes = dehaze_files(
            plan.jobs,
            options,
            layout=layout,
            clip=clip,
            mask_path=mask,
            progress=with_progress,
            workers=workers,
        )
        # A video shows a bar of its own.
        has_own_bar = not cluster and any(map(is_video_job, plan.jobs))
        report_batch(plan, outcomes, None if has_own_bar else "Dehazing")
