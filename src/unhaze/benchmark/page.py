"""The report as one page that needs no other file."""

import base64
import math
from collections import defaultdict
from typing import Any

import jinja2
import numpy as np

from unhaze.benchmark import chart
from unhaze.benchmark.entrants import Entrant
from unhaze.benchmark.protocol import digest
from unhaze.benchmark.runner import Bench, Row
from unhaze.benchmark.tables import describe_set, tables_of
from unhaze.core.text import printable
from unhaze.geometry.scaling import preview_jpeg


def to_html(results: dict[str, Any], bench: Bench) -> str:
    examples, pictures = _examples(bench)
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("unhaze.benchmark"), jinja2.PackageLoader("unhaze.web", "pages")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.globals |= {"describe_set": describe_set, "tables_of": tables_of, "frame": chart}
    page = templates.get_template("report.html")
    return page.render(results=results, examples=examples, pictures=pictures)


def _examples(bench: Bench) -> tuple[dict[str, list[dict[str, Any]]], dict[str, str]]:
    """Each set's best and worst case of each method, by PSNR, and the pictures that they name."""
    scored = defaultdict(list)
    for row in bench.rows:
        if row.view != "right":
            scored[row.data.name, row.method].append(row)
    examples = defaultdict(list)
    pictures: dict[str, str] = {}
    for name in dict.fromkeys(name for name, _ in scored):
        # The controls come first in the tables, but a reader wants to see a method first.
        for entrant in [*bench.entrants[2:], *bench.entrants[:2]]:
            rows = sorted(scored[name, entrant.label], key=lambda row: row.scores["psnr"])
            cases = []
            for row in (rows[-1], rows[0]):
                previews = _previews(bench, entrant, row)
                names = {role: digest([preview])[:12] for role, preview in previews.items()}
                pictures |= {names[role]: preview for role, preview in previews.items()}
                psnr = row.scores["psnr"]
                score = f"{psnr:.2f} dB" if math.isfinite(psnr) else "identical"
                cases.append(names | {"name": printable(row.case.name), "score": score})
            examples[name].append({"method": entrant.label, "cases": cases})
    return examples, pictures


def _previews(bench: Bench, entrant: Entrant, row: Row) -> dict[str, str]:
    """Results are not stored, so the method is run again on the few cases that are shown."""
    key = "previews/" + bench.keys[row.data.name, row.case.name, entrant.label]
    if (previews := bench.cache.get(key)) is None:
        pictures = bench.protocol.read(row.case)
        result = entrant.for_case(row.case)(pictures.hazy)[0]
        views = {"hazy": pictures.hazy, "clear": pictures.clear, "result": result}
        previews = {role: _data_url(images[0]) for role, images in views.items()}
        bench.cache.put(key, previews)
    return previews


def _data_url(image: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(preview_jpeg(image)).decode()
