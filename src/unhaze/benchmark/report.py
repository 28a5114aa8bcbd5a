"""The report's folder and its texts. Names come from users, and stay text in each format."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from unhaze.benchmark.page import to_html
from unhaze.benchmark.results import MEASURES
from unhaze.benchmark.runner import CACHE_FILE, Bench, Row
from unhaze.benchmark.tables import Table, describe_set, tables_of
from unhaze.core.errors import OutputError
from unhaze.core.text import printable
from unhaze.io.atomic import atomic_write, remove_leftovers_of
from unhaze.io.claims import Claim, Origin

RESULTS, PAGE = "results.json", "index.html"
FILES = RESULTS, "images.csv", "tables.md", "tables.tex", PAGE
_LATEX = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    # After a row's end these would be read as its options.
    "[": "{[}",
    "*": "{*}",
}


def claim_report(folder: Path, *, overwrite: bool) -> Claim:
    """An earlier report on any data is replaced, as its scores stay in the folder's cache."""
    if folder.is_file():
        raise OutputError(f"{folder}: the report must be a folder")
    origins = {folder / name: Origin("bench") for name in FILES}
    return Claim(origins, overwrite, adopted=origins if (folder / CACHE_FILE).exists() else ())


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


def to_csv(rows: Sequence[Row]) -> str:
    measures = [m for m in (*MEASURES, "seconds") if any(m in row.scores for row in rows)]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["set", "image", "scene", "density", "view", "method", *measures])
    for row in rows:
        case = row.case
        names = row.data.name, case.name, case.scene, case.density or "", row.view, row.method
        values = (row.scores.get(measure, math.nan) for measure in measures)
        numbers = ("" if math.isnan(value) else f"{value:.8g}" for value in values)
        writer.writerow([*map(_not_a_formula, names), *numbers])
    return text.getvalue()


def _not_a_formula(name: str) -> str:
    """Spreadsheets run a cell that begins so, and some also split cells at semicolons."""
    return re.sub(r"(^|;)(?= *[=+\-@])", r"\1'", printable(name))


def to_plain_text(results: dict[str, Any]) -> str:
    """Each set's first table, for a terminal."""
    lines = [f"{results['protocol']['description']} Device: {results['device']}."]
    for name, data in results["sets"].items():
        table = next(tables_of(results, name))
        lines.append(f"\n{printable(name)}: {table.title}. {describe_set(data)}")
        rows = list(_grid(table, printable, "{}", ""))
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        for label, *cells in rows:
            lines.append("  ".join([label.ljust(first), *map(str.rjust, cells, widths)]))
    return "\n".join(lines) + "\n"


def to_markdown(results: dict[str, Any]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|#&~!$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))

    blocks = [_preamble(results)]
    for name, data in results["sets"].items():
        blocks += [f"## {escape(name)}", escape(describe_set(data))]
        for table in tables_of(results, name):
            grid = _grid(table, escape, "**{}**", " ± ")
            head, *body = (f"| {' | '.join(row)} |" for row in grid)
            rule = "|---|" + "--:|" * len(table.columns)
            blocks += [f"### {table.title}", "\n".join([head, rule, *body]), table.note]
    return "\n\n".join(blocks) + "\n"


def to_latex(results: dict[str, Any]) -> str:
    def escape(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in printable(text))

    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for name, data in results["sets"].items():
        for table in tables_of(results, name):
            grid = _grid(table, escape, r"\textbf{{{}}}", r" $\pm$ ")
            head, *body = (" & ".join(row) + r" \\" for row in grid)
            caption = (
                f"{name}: {table.title}. {describe_set(data)} {_preamble(results)} {table.note}"
            )
            lines += [
                r"\begin{table}\centering",
                rf"\caption{{{escape(caption)}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
                *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}}\end{table}",
                "",
            ]
        # LaTeX can hold back only so many tables.
        lines.append(r"\clearpage")
    return "\n".join(lines) + "\n"


def _preamble(results: dict[str, Any]) -> str:
    return f"{results['protocol']['description']} Times are for one image, on {results['device']}."


def _grid(
    table: Table, escape: Callable[[str], str], bold: str, plus_minus: str
) -> Iterator[list[str]]:
    """With no `plus_minus`, margins are left out."""
    yield ["Method", *(escape(column.title) for column in table.columns)]
    for index, method in enumerate(table.methods):
        row = [escape(method)]
        for column in table.columns:
            cell = column.cells[index]
            text = bold.format(cell.text) if column.best == index else cell.text
            row.append(text + plus_minus + cell.margin if plus_minus and cell.margin else text)
        yield row
