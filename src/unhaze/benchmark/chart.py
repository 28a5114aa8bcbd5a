"""Where things go in the chart of quality against time, as SVG coordinates."""

import math
from dataclasses import dataclass
from typing import Any

from unhaze.benchmark.results import ALL

WIDTH, HEIGHT = 720, 340
LEFT, RIGHT, TOP, BOTTOM = 56, 610, 14, 296
_LABEL_HEIGHT, _LETTER_WIDTH = 14, 7


@dataclass(frozen=True)
class ChartPoint:
    label: str
    x: float
    y: float
    label_y: float


@dataclass(frozen=True)
class Chart:
    points: list[ChartPoint]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    untimed: list[str]


def chart_of(results: dict[str, Any], name: str) -> Chart | None:
    lines = [
        line
        for line in results["summary"]
        if (line["set"], line["density"]) == (name, ALL) and line["view"] != "right"
        if "psnr" in line and line["psnr"]["mean"] is not None
    ]
    places = {
        line["method"]: (math.log10(1000 * line["seconds"]["median"]), line["psnr"]["mean"])
        for line in lines
        if "seconds" in line
    }
    if not places:
        return None
    times, scores = zip(*places.values(), strict=True)
    decades = range(math.floor(min(times)), math.floor(max(times)) + 2)
    step = math.ceil((max(scores) - min(scores) + 0.1) / 7)
    levels = range(int(min(scores) // step) * step, int(max(scores) // step + 2) * step, step)

    def across(decade: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (decade - decades[0]) / (len(decades) - 1), 1)

    def down(score: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (score - levels[0]) / (levels[-1] - levels[0]), 1)

    points: list[ChartPoint] = []
    for label, (time, score) in sorted(places.items(), key=lambda item: -item[1][1]):
        x, label_y = across(time), down(score)
        for other in points:
            first = other.label if other.x < x else label
            if abs(other.x - x) < _LETTER_WIDTH * (len(first) + 2):
                label_y = max(label_y, other.label_y + _LABEL_HEIGHT)
        points.append(ChartPoint(label, x, down(score), label_y))
    return Chart(
        points,
        [(across(decade), f"{10.0**decade:g}") for decade in decades],
        [(down(level), str(level)) for level in levels],
        [line["method"] for line in lines if "seconds" not in line],
    )
