"""What the commands on files share: some options, and the account of a batch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from unhaze.cli.console import say, with_progress
from unhaze.io.packing import FLAT, Packing

if TYPE_CHECKING:
    from unhaze.batch.jobs import Plan
    from unhaze.batch.outcomes import Outcome


Inputs = Annotated[
    list[Path], Argument(help="Pictures or folders; with --right, the left one.", readable=False)
]
Right = Annotated[
    Path | None, Option(help="The right view: a file, or a folder paired by name.", readable=False)
]
Look = Annotated[
    str | None,
    Option(
        help="physical only removes haze, which darkens; natural sets exposure and white again;"
        " bright also stays within half a stop of the input."
        " [default: natural for auto, else physical]"
    ),
]
Method = Annotated[
    str, Option(help="A name from `unhaze methods`, NAME=WEIGHTS, MODEL.onnx or module:function.")
]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Replace files that are not this input's results. Never an input."),
]
Strength = Annotated[float, Option(help="From 0 (no change) to 2; above 1, a second pass.")]
Denoise = Annotated[float, Option(help="From 0 (off) to 2: how much noise auto holds back.")]
Bits = Annotated[
    int | None,
    Option(
        min=8,
        max=16,
        help="How many bits a 16-bit picture uses: 12 if white is 4095. [default: by its values]",
    ),
]
Layout = Annotated[
    str | None,
    Option(
        help="Of a 3D file: sbs, half-sbs, tb or half-tb; or 2d. [default: by its tag or content]",
        callback=lambda layout: layout if layout in (None, FLAT) else Packing(layout).layout,
    ),
]


def report_outcome(outcome: Outcome) -> bool:
    """True if the job succeeded."""
    for line in [outcome.problem] if outcome.problem else outcome.notices:
        say(line)
    return outcome.problem is None


def report_batch(plan: Plan, outcomes: Iterable[Outcome], label: str | None) -> None:
    """Results go to standard output. Any problem makes the exit status 1."""
    for line in plan.problems:
        say(line)
    failed, done, done_before = len(plan.problems), 0, 0
    shown = with_progress(outcomes, label, len(plan.jobs)) if label else outcomes
    for outcome, job in zip(shown, plan.jobs, strict=True):
        if not report_outcome(outcome):
            failed += 1
            continue
        done += not outcome.was_done
        done_before += outcome.was_done
        for view in job:
            print(typer.format_filename(view.target))
    reasons = Counter(plan.skipped + ["already done with these settings"] * done_before)
    # One line that says what is wrong needs no sum.
    if reasons or (failed and failed + done > 1):
        why = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
        say(f"{done} done, {reasons.total()} skipped{why and f' ({why})'}, {failed} failed")
    if failed:
        raise typer.Exit(1)
