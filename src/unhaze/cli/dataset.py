"""`unhaze dataset`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from unhaze.cli.batch import Overwrite, report_outcome
from unhaze.cli.console import announce_compiling, say, serve, with_progress
from unhaze.cli.options import Browser, Cluster, Jobs, Linear, MapScale, Port, Seed, Sky, as_seen_by
from unhaze.cli.rig_options import Baseline, Calib, Focal, LensKind, chosen_rig
from unhaze.core.errors import InputError
from unhaze.fog.options import BIDNET_BETAS, Relative, Weather

if TYPE_CHECKING:
    from unhaze.datasets.manifest import Sample

Output = Annotated[
    Path, Option("--output", "-o", help="A new folder. An unfinished build resumes.")
]

app = typer.Typer(help="Build a foggy data set.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def stereo(
    root: Annotated[
        Path,
        Argument(
            help="Cityscapes, KITTI, DrivingStereo, Middlebury 2014, Scene Flow, or plain pairs."
        ),
    ],
    output: Output,
    preset: Annotated[
        str, Option(help="bidnet: beta 0.005, 0.01 and 0.02, and a random grey airlight.")
    ] = "bidnet",
    seed: Seed = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
    beta: Annotated[
        list[float] | None, Option(help="Densities a metre, in place of the preset's. Repeatable.")
    ] = None,
    linear: Linear = False,
    sky: Sky = True,
    calib: Calib = None,
    focal: Focal = None,
    baseline: Baseline = None,
    lens: LensKind = None,
    map_scale: MapScale = None,
    overwrite: Overwrite = False,
) -> None:
    """Fog every pair below ROOT at each density, as Stereo Foggy Cityscapes is made."""
    _check_preset(preset, "bidnet")
    betas = tuple(sorted({Weather(beta=value).beta or 0.0 for value in beta or BIDNET_BETAS}))
    rig = chosen_rig(calib, focal, baseline, lens)

    announce_compiling()
    from unhaze.batch.workers import open_workers
    from unhaze.datasets.build import refuse_inputs_in
    from unhaze.datasets.stereo import StereoBuilder, StereoSettings

    root, output = as_seen_by(cluster, root), as_seen_by(cluster, output)
    settings = StereoSettings(preset, betas, seed, linear, sky, rig, map_scale)
    if overwrite:
        refuse_inputs_in(output, [root, *(calib or [])])
    builder = StereoBuilder(root, output, settings, overwrite)
    for line in builder.summary():
        say(line)
    with open_workers(jobs, cluster, output) as workers:
        outcomes = with_progress(builder.run(workers), "Fogging", len(builder.frames))
        failures = sum(not report_outcome(outcome) for outcome in outcomes)
    _conclude(builder.finish(), output, failures)


@app.command()
def movies(
    films: Annotated[
        list[Path], Argument(help="3D videos, stereo photographs, or folders of them.")
    ],
    output: Output,
    preset: Annotated[str, Option(help="lsfd: five betas from 1 to 2.5, and blur.")] = "lsfd",
    seed: Seed = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
    layout: Annotated[
        str | None,
        Option(help="sbs, half-sbs, tb or half-tb. [default: by the tag, or else the content]"),
    ] = None,
    right_first: Annotated[
        bool | None,
        Option(
            "--right-first/--left-first",
            help="Of every source. [default: as settled before, or by the tag, or else a guess]",
        ),
    ] = None,
    right_first_in: Annotated[
        list[Path] | None, Option(help="Settle this file or folder alone. Repeatable.")
    ] = None,
    left_first_in: Annotated[
        list[Path] | None, Option(help="Settle this file or folder alone. Repeatable.")
    ] = None,
    keep_indoor: Annotated[
        bool, Option("--keep-indoor", help="Do without the outdoor classifier.")
    ] = False,
    outdoor_model: Annotated[
        Path | None, Option(help="A folder with facebook/dinov2-small. [default: download it]")
    ] = None,
    far_over_near: Annotated[
        float, Option(help="How many times as far the back of a scene is as its front.")
    ] = Relative.far_over_near,
    blur: Annotated[float, Option(help="Pixels at the far end.")] = Relative.blur_px,
    airlight_percentile: Annotated[
        float, Option(help="Below 100, a glint does not make the haze white.")
    ] = Relative.airlight_percentile,
    manifest: Annotated[
        Path | None, Option(help="Rebuild this set from the same films, with its own settings.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn 3D films into hazy and clear pairs, as LSFD is made."""
    _check_preset(preset, "lsfd")
    law = Relative(far_over_near, blur, airlight_percentile)

    announce_compiling()
    from unhaze.batch.workers import open_workers
    from unhaze.datasets.build import refuse_inputs_in
    from unhaze.datasets.films.builder import FilmBuilder, FilmSettings
    from unhaze.datasets.films.settled import Asked, Settled
    from unhaze.io.packing import Packing

    settings, layout = FilmSettings(seed, law, keep_indoor), layout and Packing(layout).layout
    if both := set(left_first_in or []) & set(right_first_in or []):
        raise InputError(f"{min(both)}: is given both eye orders")
    alone = dict.fromkeys(left_first_in or [], False) | dict.fromkeys(right_first_in or [], True)
    asked = Asked(Settled(layout, right_first), alone)
    if manifest and (settings, asked) != (FilmSettings(), Asked()):
        raise InputError("--manifest brings its own seed, layouts and haze; give no others")
    films, output = [as_seen_by(cluster, film) for film in films], as_seen_by(cluster, output)
    if overwrite:
        refuse_inputs_in(output, [*films, *filter(None, (manifest, outdoor_model))])
    with open_workers(jobs, cluster, output) as workers:
        builder = FilmBuilder(output, workers, with_progress, say, overwrite)
        if manifest:
            samples = builder.rebuild(films, manifest)
        else:
            model = as_seen_by(cluster, outdoor_model)
            samples = builder.choose(films, settings, asked=asked, model=model)
    _conclude(samples, output, builder.failures)


@app.command()
def review(
    folder: Annotated[Path, Argument(help="A set made by `unhaze dataset movies`.")],
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Keep or reject frames on a local page. The next build follows your decisions."""
    from unhaze.web.review import review_server

    serve(review_server(folder, port), browser)


def _check_preset(preset: str, own: str) -> None:
    if preset != own:
        raise InputError(f"this command's preset is {own}, not {preset!r}")


def _conclude(samples: "list[Sample]", output: Path, failures: int) -> None:
    from unhaze.datasets.manifest import MANIFEST

    splits = Counter(sample.split for sample in samples)
    counts = ", ".join(f"{split} {count}" for split, count in splits.items()) or "none"
    say(f"foggy pairs: {counts}" + f"; inputs that failed: {failures}" * bool(failures))
    print(typer.format_filename(output / MANIFEST))
    if failures:
        raise typer.Exit(1)
