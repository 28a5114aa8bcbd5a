"""`unhaze bench`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from unhaze.cli.batch import Look, Overwrite
from unhaze.cli.compiling import announce_compiling
from unhaze.cli.console import say, with_progress
from unhaze.cli.worker_options import Cluster, Device, as_seen_by
from unhaze.core.errors import InputError
from unhaze.core.text import printable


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
    from unhaze.benchmark.cache import open_cache
    from unhaze.benchmark.data import find_sets
    from unhaze.benchmark.entrants import enter
    from unhaze.benchmark.protocol import ScoringProtocol
    from unhaze.benchmark.report import PAGE, claim_report, write_report
    from unhaze.benchmark.results import gather
    from unhaze.benchmark.runner import Bench, check_cases

    announce_compiling()
    protocol = ScoringProtocol(ssim, look, truth_frame)
    claim = claim_report(output, overwrite=overwrite)
    claim.check()
    sets = find_sets([as_seen_by(cluster, folder) for folder in data], split, say)
    entrants = enter(method or ["auto"], sets, look, device)
    truths = [case.clear[0] for each in sets for case in each.cases]
    if trained_on:
        _audit(list(dict.fromkeys(truths)), trained_on)

    with ExitStack() as stack:
        jobs = jobs or (None if cluster else 1)
        workers = stack.enter_context(open_workers(jobs, cluster, output.absolute()))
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
    _print_tables(results)
    print(typer.format_filename(output / PAGE))


def _audit(truths: list[Path], folder: Path) -> None:
    from unhaze.benchmark.leaks import find_leaks

    leaks = list(find_leaks(truths, folder, say))
    for path, truth in leaks:
        say(f"{path}: shows the test scene {truth}")
    if leaks:
        raise InputError(f"{folder}: holds test scenes, so scores on them would mislead")


def _print_tables(results: dict[str, Any]) -> None:
    from unhaze.benchmark.tables import describe_set, tables_of

    print(results["protocol"]["description"], f"Device: {results['device']}.")
    for name, data in results["sets"].items():
        table = next(tables_of(results, name))
        print(f"\n{printable(name)}: {table.title}. {describe_set(data)}")
        columns = [["Method", *map(printable, table.methods)]]
        columns += [
            [column.title, *(cell.text for cell in column.cells)] for column in table.columns
        ]
        widths = [max(map(len, column)) for column in columns]
        for label, *cells in zip(*columns, strict=True):
            print(label.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    print()
