"""`unhaze train`."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unhaze.cli.batch import Overwrite
from unhaze.cli.console import require_train_extra, say, with_progress
from unhaze.cli.export import export
from unhaze.core.errors import InputError, OutputError
from unhaze.io.claims import identity
from unhaze.training.recipe import CHOICES, Recipe, RunFolder


def train(
    output: Annotated[
        Path, Option("--output", "-o", help="The run's folder. An unfinished run resumes.")
    ],
    folders: Annotated[
        list[Path] | None,
        Argument(help="Clear pairs and photos, or built sets. For a published network, hazy sets."),
    ] = None,
    model: Annotated[
        str | None,
        Option(help=f"{', '.join(CHOICES['network'])}. [default: the recipe's, or auto]"),
    ] = None,
    recipe: Annotated[
        Path | None, Option(help="A JSON file of settings. [default: fine-tune auto]")
    ] = None,
    steps: Annotated[int | None, Option(help=f"[default: the recipe's, or {Recipe.steps}]")] = None,
    batch_pairs: Annotated[
        int | None, Option(help=f"[default: the recipe's, or {Recipe.batch_pairs}]")
    ] = None,
    data_manifest: Annotated[
        Path | None, Option(help="Train on the folders that it lists, after checking their hashes.")
    ] = None,
    start: Annotated[Path | None, Option(help="Start from these weights.")] = None,
    minutes: Annotated[float | None, Option(help="Checkpoint and stop after this long.")] = None,
    prepare_only: Annotated[
        bool, Option("--prepare-only", help="Pack the corpus, to train elsewhere.")
    ] = False,
    compiled: Annotated[bool, Option("--compile", help="Slow to start, faster on a GPU.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Train our networks on clear pictures, or a published one on hazy and clear ones.

    It uses a GPU if there is one, and several processes under torchrun.
    """
    require_train_extra()
    from unhaze.training.curves import plot_curves
    from unhaze.training.loop import Trainer
    from unhaze.training.process_group import ProcessGroup
    from unhaze.training.run import prepare_run

    run = RunFolder(output)
    source = recipe or (run.recipe if run.recipe.exists() else None)
    changes: dict[str, Any] = {
        name: value
        for name, value in {
            "steps": steps,
            "batch_pairs": batch_pairs,
            "start": start and "given",
        }.items()
        if value is not None
    }
    settings = replace(
        Recipe.load(source) if source else Recipe.for_network(model or "auto"), **changes
    )
    if model not in (None, settings.network):
        raise InputError(f"{source}: is for {settings.network}, not {model}")
    if recipe and identity(recipe) == identity(run.recipe) and settings != Recipe.load(recipe):
        raise OutputError(f"{recipe}: is an input, and would be overwritten; choose a new folder")
    processes = ProcessGroup()
    if processes.leads:
        prepare_run(
            run,
            settings,
            folders or [],
            data_manifest=data_manifest,
            start=start,
            progress=with_progress,
            report=say,
            overwrite=overwrite,
        )
    processes.follow()
    if prepare_only:
        print(output)
        return

    trainer = Trainer(run)
    stepping = trainer.train(
        most_seconds=float("inf") if minutes is None else 60 * minutes, compiled=compiled
    )
    if not processes.leads:
        deque(stepping, 0)
        return
    label = f"Training on {trainer.device.type}"
    for _ in with_progress(stepping, label, settings.steps, trainer.step):
        if point := trainer.just_saved:
            say(f"step {point.step}: loss {point.loss:.3f}, held out {point.held_out_psnr:.2f} dB")
            plot_curves(trainer.curves, run.plot)
    plot_curves(trainer.curves, run.plot)
    if trainer.failures:
        say(f"parts of batches left out for NaN or infinite gradients: {trainer.failures}")
    if trainer.step < settings.steps:
        say(f"stopped at step {trainer.step}; run the same command to go on")
    if settings.training.draws_fog:
        export(output, overwrite=overwrite)
    else:
        print(run.weights)
