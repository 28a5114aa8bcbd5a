"""`unhaze bench`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from unhaze.cli.batch import Look, Overwrite
from unhaze.cli.console import announce_compiling, say, with_progress
from unhaze.cli.options import Cluster, Device, as_seen_by


def bench(
    data: Annotated[
        list[Path], Argument(help="Built sets, or folders of hazy and clear pictures.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="The report's folder. Finished work is reused.")
    ] = Path("report"),
    method: Annotated[
        list[str] | None,
        Option(
            help="NAME, NAME=WEIGHTS, or LABEL= a folder of outputs, an ONNX file or"
            " module:function. Repeatable. [default: auto]"
        ),
    ] = None,
    ssim: Annotated[
        str, Option(help="gaussian, zero-padded, uniform, shrunk or luma.")
    ] = "gaussian",
    look: Look = None,
    split: Annotated[
        str | None, Option(help="Of built sets. [default: val, or else test, or else all]")
    ] = None,
    truth_frame: Annotated[
        int,
        Option(min=0, help="Pixels to crop from each side of a truth that is that much larger."),
    ] = 0,
    trained_on: Annotated[
        Path | None, Option(help="First check that no test scene is among these pictures.")
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Cases at a time. [default: 1, so that the times are clean]")
    ] = None,
    cluster: Cluster = None,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Score methods against two controls, and write tables and a page."""
    from unhaze.batch.workers import Workers, open_workers
    from unhaze.benchmark.data import find_sets
    from unhaze.benchmark.entrants import enter
    from unhaze.benchmark.leaks import refuse_leaks
    from unhaze.benchmark.protocol import ScoringProtocol
    from unhaze.benchmark.report import PAGE, claim_report, to_plain_text, write_report
    from unhaze.benchmark.results import gather
    from unhaze.benchmark.runner import Bench, check_cases, open_cache

    announce_compiling()
    protocol = ScoringProtocol(ssim, look, truth_frame)
    claim = claim_report(output, overwrite=overwrite)
    claim.check()
    sets = find_sets([as_seen_by(cluster, folder) for folder in data], split, say)
    entrants = enter(method or ["auto"], sets, look, device)
    truths = [case.clear[0] for each in sets for case in each.cases]
    if trained_on:
        refuse_leaks(list(dict.fromkeys(truths)), trained_on, say)

    jobs = jobs or (None if cluster else 1)
    with open_workers(jobs, cluster, output.absolute()) as workers, ExitStack() as stack:
        checking = check_cases(protocol, sets, workers if cluster else Workers())
        cases = list(with_progress(checking, "Reading", len(truths)))
        run = Bench(protocol, entrants, stack.enter_context(open_cache(output)), workers)
        for _ in with_progress(run.run(cases), "Scoring", len(cases)):
            pass
        if run.reused:
            say(f"reused {run.reused} of {len(cases) * len(entrants)} results")
        results = gather(run, cases)
        with claim.logging():
            write_report(output, results, run)
    print(to_plain_text(results))
    print(typer.format_filename(output / PAGE))
