"""Messages and progress, all on standard error."""

import importlib.util
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from unhaze.core.errors import missing_extra
from unhaze.core.text import printable

Item = TypeVar("Item")
_LOG_EVERY_S = 10.0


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


def require_train_extra() -> None:
    for module in ("torch", "huggingface_hub", "onnxscript", "matplotlib"):
        if importlib.util.find_spec(module) is None:
            raise missing_extra("this command", module, "train")
