"""The report's folder."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from unhaze.benchmark import cache
from unhaze.benchmark.page import to_html
from unhaze.benchmark.runner import Bench
from unhaze.benchmark.texts import to_csv, to_latex, to_markdown
from unhaze.core.errors import OutputError
from unhaze.io.atomic import atomic_write, remove_leftovers_of

RESULTS, PAGE = "results.json", "index.html"
FILES = RESULTS, "images.csv", "tables.md", "tables.tex", PAGE


def check_folder(folder: Path) -> None:
    """An earlier report is replaced, but not someone else's file of the same name."""
    if folder.is_file():
        raise OutputError(f"{folder}: the report must be a folder")
    taken = [folder / name for name in FILES if (folder / name).exists()]
    if taken and not (folder / cache.FILE_NAME).exists():
        raise OutputError(f"{taken[0]}: would be overwritten; choose a new folder")


def write_report(folder: Path, results: dict[str, Any], bench: Bench) -> None:
    """All of the files, or none."""
    texts = (
        json.dumps(results, indent=2, allow_nan=False) + "\n",
        to_csv(bench.rows),
        to_markdown(results),
        to_latex(results),
        to_html(results, bench),
    )
    remove_leftovers_of(folder / name for name in FILES)
    with ExitStack() as stack:
        for name, text in zip(FILES, texts, strict=True):
            stack.enter_context(atomic_write(folder / name)).write_bytes(text.encode())
