"""What a command shows: messages and progress on standard error, and a page's address."""

import importlib.util
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import typer

from unhaze.core.errors import missing_extra
from unhaze.core.parallel import Item
from unhaze.core.text import printable

if TYPE_CHECKING:
    from unhaze.web.server import LocalServer

_LOG_EVERY_S = 10.0
NOTICE = "compiling for this machine, which takes some seconds; later runs skip this"


def say(message: str) -> None:
    print(f"unhaze: {printable(message)}", file=sys.stderr)


def with_progress(items: Iterable[Item], label: str, total: int, done: int = 0) -> Iterator[Item]:
    """A bar in a terminal; elsewhere, such as in a log, a line now and then."""
    if total <= 1:
        yield from items
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        console = Console(stderr=True, soft_wrap=True)
        with Progress(*columns, console=console, redirect_stdout=sys.stdout.isatty()) as progress:
            yield from progress.track(items, total, done, description=label)
    else:
        started = logged = time.monotonic()
        for count, item in enumerate(items, done + 1):
            yield item
            if count == total or time.monotonic() - logged > _LOG_EVERY_S:
                logged = time.monotonic()
                left_s = (logged - started) * (total - count) / (count - done)
                left = f", about {left_s:.0f} s left" if count < total else ""
                print(f"{label} {count}/{total}{left}", file=sys.stderr)


def serve(server: "LocalServer", browser: bool) -> None:
    # A text browser, which is all that a remote shell has, would block the server.
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    with server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        say("press Ctrl-C when you are done")
        if browser and has_screen:
            typer.launch(server.url)
        server.serve_forever()


def require_train_extra() -> None:
    for module in ("torch", "huggingface_hub", "onnxscript", "matplotlib"):
        if importlib.util.find_spec(module) is None:
            raise missing_extra("this command", module, "train")


@cache
def announce_compiling() -> None:
    """Tell the user why a first run pauses."""
    from numba.core import event

    class Listener(event.Listener):
        has_spoken = False

        def on_start(self, _: event.Event) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                say(NOTICE)

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Listener())
