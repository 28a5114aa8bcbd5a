"""What the commands on files share: some options, and the account of a batch."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from unhaze.cli.console import say, with_progress

if TYPE_CHECKING:
    from unhaze.pipeline.batch import Outcome
    from unhaze.pipeline.jobs import Plan


class Extra(str, Enum):
    TRANSMISSION = "transmission"


Inputs = Annotated[
    list[Path], Argument(help="Pictures or folders; with --right, the left one.", readable=False)
]
Right = Annotated[
    Path | None, Option(help="The right view: a file, or a folder paired by name.", readable=False)
]
Look = Annotated[
    str | None,
    Option(
        help="physical only removes haze, which darkens; natural brightens a gloomy result; bright"
        " stays within half a stop of the input. [default: natural for auto, else physical]"
    ),
]
Save = Annotated[Extra | None, Option(help="Also write NAME_transmission.png, in 16 bits.")]


def report_outcome(outcome: Outcome) -> bool:
    """True if the job succeeded."""
    for line in [outcome.problem] if outcome.problem else outcome.notices:
        say(line)
    return outcome.problem is None


def report_batch(plan: Plan, outcomes: Iterable[Outcome], label: str) -> None:
    """Results go to standard output. Any problem makes the exit status 1."""
    for line in plan.problems:
        say(line)
    failed = bool(plan.problems)
    for outcome, job in zip(with_progress(outcomes, label, len(plan.jobs)), plan.jobs, strict=True):
        if report_outcome(outcome):
            for view in job:
                print(typer.format_filename(view.target))
        else:
            failed = True
    if failed:
        raise typer.Exit(1)
