"""`unhaze train`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unhaze.cli.console import require_train_extra, say, with_progress
from unhaze.cli.export import export
from unhaze.training.recipe import Recipe, RunFolder


def train(
    output: Annotated[
        Path, Option("--output", "-o", help="The run's folder. An unfinished run resumes.")
    ],
    folders: Annotated[
        list[Path] | None, Argument(help="Folders of clear pairs and photos, or built sets.")
    ] = None,
    recipe: Annotated[
        Path | None, Option(help="A JSON file of settings. [default: fine-tune auto]")
    ] = None,
    steps: Annotated[int | None, Option(help=f"[default: the recipe's, or {Recipe.steps}]")] = None,
    batch_pairs: Annotated[
        int | None, Option(help=f"[default: the recipe's, or {Recipe.batch_pairs}]")
    ] = None,
    minutes: Annotated[float | None, Option(help="Checkpoint and stop after this long.")] = None,
    prepare_only: Annotated[
        bool, Option("--prepare-only", help="Pack the corpus, to train elsewhere.")
    ] = False,
    compiled: Annotated[bool, Option("--compile", help="Slow to start, faster on a GPU.")] = False,
) -> None:
    """Train on clear pictures, with fog rendered on the fly. Uses a GPU if there is one."""
    require_train_extra()
    from unhaze.training.curves import plot_curves
    from unhaze.training.loop import Trainer
    from unhaze.training.run import prepare_run

    run = RunFolder(output)
    source = recipe or (run.recipe if run.recipe.exists() else None)
    changes: dict[str, Any] = {
        name: value
        for name, value in {"steps": steps, "batch_pairs": batch_pairs}.items()
        if value is not None
    }
    settings = replace(Recipe.load(source) if source else Recipe(), **changes)
    prepare_run(run, settings, folders or [], progress=with_progress, report=say)
    if prepare_only:
        print(output)
        return

    trainer = Trainer(run)
    label = f"Training on {trainer.device.type}"
    stepping = trainer.train(
        most_seconds=float("inf") if minutes is None else 60 * minutes, compiled=compiled
    )
    for _ in with_progress(stepping, label, settings.steps, trainer.step):
        if point := trainer.just_saved:
            say(f"step {point.step}: loss {point.loss:.3f}, held out {point.held_out_psnr:.2f} dB")
            plot_curves(trainer.curves, run.plot)
    plot_curves(trainer.curves, run.plot)
    if trainer.step < settings.steps:
        say(f"stopped at step {trainer.step}; run the same command to go on")
    export(output)
