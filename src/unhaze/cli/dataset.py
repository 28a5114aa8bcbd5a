"""`unhaze dataset`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from unhaze.cli.batch import report_outcome
from unhaze.cli.console import say, with_progress
from unhaze.cli.fog_options import Baseline, Calib, Focal, Linear, MapScale, Seed, Sky, chosen_rig
from unhaze.core.errors import InputError
from unhaze.fog.options import Weather, find_preset

app = typer.Typer(help="Build a foggy data set.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def stereo(
    root: Annotated[
        Path,
        Argument(
            help="Cityscapes, KITTI, DrivingStereo, Middlebury 2014, Scene Flow, or plain pairs."
        ),
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="A new folder. An unfinished build resumes.")
    ],
    preset: Annotated[
        str, Option(help="bidnet: beta 0.005, 0.01 and 0.02, and a random grey airlight.")
    ] = "bidnet",
    seed: Seed = 0,
    jobs: Annotated[
        int | None, Option(min=1, help="Pairs at a time. [default: the cores, plus 1, up to 8]")
    ] = None,
    beta: Annotated[
        list[float] | None, Option(help="Densities a metre, in place of the preset's. Repeatable.")
    ] = None,
    linear: Linear = False,
    sky: Sky = True,
    calib: Calib = None,
    focal: Focal = None,
    baseline: Baseline = None,
    map_scale: MapScale = None,
) -> None:
    """Fog every pair below ROOT at each density, as Stereo Foggy Cityscapes is made."""
    usual = find_preset(preset).betas
    betas = tuple(sorted({Weather(beta=value).beta or 0.0 for value in beta or usual}))
    rig = chosen_rig(calib, focal, baseline)

    from unhaze.datasets.manifest import MANIFEST
    from unhaze.datasets.stereo import Settings, StereoBuilder
    from unhaze.pipeline.batch import default_workers

    builder = StereoBuilder(
        root, output, Settings(preset, betas, seed, linear, sky, rig, map_scale)
    )
    for line in builder.summary():
        say(line)
    outcomes = builder.run(jobs or default_workers())
    failures = sum(
        not report_outcome(outcome)
        for outcome in with_progress(outcomes, "Fogging", len(builder.frames))
    )
    samples = builder.build.finish()
    if not samples:
        raise InputError(f"{root}: none of its pairs could be fogged")
    splits = Counter(sample.split for sample in samples)
    counts = ", ".join(f"{split} {count}" for split, count in splits.items())
    say(f"foggy pairs: {counts}" + f"; {failures} frames failed" * bool(failures))
    print(typer.format_filename(output / MANIFEST))
    if failures:
        raise typer.Exit(1)
