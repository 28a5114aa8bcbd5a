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
from unhaze.io.claims import Claim, Origin

RESULTS, PAGE = "results.json", "index.html"
FILES = RESULTS, "images.csv", "tables.md", "tables.tex", PAGE


def claim_report(folder: Path, *, overwrite: bool) -> Claim:
    """An earlier report on any data is replaced, as its scores stay in the folder's cache."""
    if folder.is_file():
        raise OutputError(f"{folder}: the report must be a folder")
    origins = {folder / name: Origin("bench") for name in FILES}
    return Claim(origins, overwrite, adopted=origins if (folder / cache.FILE_NAME).exists() else ())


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
