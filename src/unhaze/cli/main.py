"""The `unhaze` command."""

import signal
import sys
import warnings

import typer

from unhaze.cli import add, bench, dataset, export, methods, remove, train, view
from unhaze.cli.console import say
from unhaze.core.errors import UnhazeError

app = typer.Typer(
    help="Take the haze out of stereo pairs, photos and video, or put fog in.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    remove.remove,
    view.view,
    add.add,
    bench.bench,
    methods.methods,
    train.train,
    export.export,
):
    app.command()(command)
app.add_typer(dataset.app, name="dataset")


def main() -> None:
    # Libraries remark on their own internals, which would bury the lines that matter.
    warnings.simplefilter("ignore")
    # Leaving by an exception, as Ctrl-C does, lets each writer delete its temporary file.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="unhaze")
    except UnhazeError as error:
        say(str(error))
        sys.exit(1)
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, previous)
