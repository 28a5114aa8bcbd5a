"""The summary as tables of cells, which the page, Markdown and LaTeX all show."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from unhaze.benchmark.entrants import CLEAR_ROW
from unhaze.benchmark.protocol import LEAST_VISIBLE_TRANSMISSION
from unhaze.benchmark.results import ALL
from unhaze.io.folders import natural_key

Line = dict[str, Any]
_DECIMALS = {"ssim": 3}
_HIGHER_IS_BETTER = ("psnr", "ssim", "psnr_visible")


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None  # to sort by
    margin: str = ""


_NOTHING = Cell("-")


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[Cell]
    better: int = 0  # 1 if higher is better, -1 if lower is
    best: int | None = None


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    methods: list[str]
    columns: list[Column]


def describe_set(data: dict[str, Any]) -> str:
    sizes = list(data["sizes"])
    size = sizes[0] if len(sizes) == 1 else f"{len(sizes)} sizes, such as {sizes[0]}"
    parts = [f"Images: {data['images']} ({size})", f"Scenes: {data['scenes']}"]
    if data["split"]:
        parts.append(f"Split: {data['split']}")
    if data["truth_frame_px"]:
        parts.append(f"Truth cropped by {data['truth_frame_px']} pixels a side")
    return ". ".join([*parts, f"Fingerprint: {data['fingerprint'][:12]}."])


def tables_of(results: dict[str, Any], name: str) -> Iterator[Table]:
    data, methods = results["sets"][name], list(results["methods"])
    lines = {
        (line["method"], line["view"], line["density"]): line
        for line in results["summary"]
        if line["set"] == name
    }

    def pick(view: str, density: str = ALL, names: list[str] = methods) -> list[Line]:
        return [lines[method, view, density] for method in names]

    views = ["left", "right"] if data["is_stereo"] else ["single"]
    note = "± is the 95% confidence interval over scenes; SD is between images."
    for view in views:
        title = f"{view.capitalize()} views" if data["is_stereo"] else "Scores"
        columns = [c for c in _main_columns(pick(view)) if set(c.cells) != {_NOTHING}]
        yield Table(title, note, methods, columns)

    densities = sorted({key[2] for key in lines} - {ALL}, key=_density_order)
    for measure in ("psnr", "ssim") if len(densities) > 1 else ():
        columns = [
            _scores(f"{density} (n={members[0]['images']})", members, measure)
            for density in densities
            if (members := pick(views[0], density))
        ]
        which = "Left views, by beta." if data["is_stereo"] else "By the end of the hazy name."
        yield Table(f"{measure.upper()} by density", which, methods, columns)

    if data["is_stereo"]:
        names = [CLEAR_ROW, *methods]
        members = pick("left", names=names)
        note = (
            "Semi-global matching against the set's measured disparity; input is the hazy pair."
            " Disagreement is the mean gap between the two views' errors, in code values."
        )
        if matched := data["matched_scenes"]:
            note += f" Scenes whose reference is itself a match of the clear pair: {matched}."
        columns = [
            _scores("Bad matches, %", members, "bad_matches"),
            _scores("Disparity error, px", members, "disparity_error_px"),
            _scores("Disagreement", members, "disagreement"),
        ]
        yield Table("The pair", note, names, columns)


def _density_order(density: str) -> tuple[float, list[str]]:
    is_number = density.replace(".", "", 1).isdecimal()
    return float(density) if is_number else math.inf, natural_key(density)


def _main_columns(lines: list[Line]) -> Iterator[Column]:
    for measure in ("psnr", "ssim"):
        yield _scores(measure.upper(), lines, measure)
        decimals = _DECIMALS.get(measure, 2)
        yield Column("SD", [_number(line[measure]["deviation"], decimals) for line in lines])
    if any(line["identical"] for line in lines):
        yield Column("Identical", [_number(line["identical"], 0) for line in lines])
    if "psnr_visible" in lines[0]:
        yield _scores(f"PSNR, t over {LEAST_VISIBLE_TRANSMISSION}", lines, "psnr_visible")
    yield _scores("CIEDE2000", lines, "ciede2000")
    for title, key in (("Median ms", "median"), ("p95 ms", "p95"), ("Warm-up ms", "warm_up")):
        seconds = [line.get("seconds", {}).get(key) for line in lines]
        yield Column(title, [_number(value and 1000 * value, 1) for value in seconds], better=-1)


def _scores(title: str, lines: list[Line], measure: str) -> Column:
    decimals, better = _DECIMALS.get(measure, 2), 1 if measure in _HIGHER_IS_BETTER else -1
    cells = []
    for line in lines:
        if measure.startswith("psnr") and line["identical"] == line["images"]:
            cells.append(Cell("identical", 1e9))
        else:
            mean, margin = (_number(line[measure][key], decimals) for key in ("mean", "margin"))
            cells.append(Cell(mean.text, mean.value, "" if margin.value is None else margin.text))
    ranks = {
        index: better * cell.value
        for index, cell in enumerate(cells)
        if cell.value is not None and lines[index]["method"] != CLEAR_ROW
    }
    return Column(title, cells, better, max(ranks, key=ranks.__getitem__, default=None))


def _number(value: float | None, decimals: int) -> Cell:
    return _NOTHING if value is None else Cell(f"{value:.{decimals}f}", value)
