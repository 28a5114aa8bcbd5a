"""`results.json`: what was scored, how, and the summary of every method on every set."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np

from unhaze.benchmark.entrants import CONTROLS
from unhaze.benchmark.protocol import digest
from unhaze.benchmark.runner import Bench, CheckedCase, Row

VERSION = 1
ALL = "all"
MEASURES = (
    "psnr",
    "ssim",
    "ciede2000",
    "psnr_visible",
    "bad_matches",
    "disparity_error_px",
    "disagreement",
)
CONFIDENCE = 0.95


def gather(bench: Bench, cases: Sequence[CheckedCase]) -> dict[str, Any]:
    by_set = defaultdict(list)
    for checked in cases:
        by_set[checked.data.name].append(checked)
    return {
        "version": VERSION,
        "protocol": asdict(bench.protocol)
        | {"description": bench.protocol.describe(), "confidence": CONFIDENCE},
        "versions": bench.versions,
        "device": bench.device,
        "methods": {
            entrant.label: entrant.record | {"control": entrant.label in CONTROLS}
            for entrant in bench.entrants
        },
        "sets": {name: _describe(members) for name, members in by_set.items()},
        "summary": list(_summarise(bench.rows)),
    }


def _describe(cases: Sequence[CheckedCase]) -> dict[str, Any]:
    sample = cases[0].case.sample
    described = {
        "scenes": len({checked.case.scene for checked in cases}),
        "images": sum(len(checked.case.hazy) for checked in cases),
        "sizes": dict(Counter(checked.size for checked in cases).most_common()),
        "split": cases[0].data.split,
        "truth_frame_px": max(checked.frame_px for checked in cases),
        # Of the decoded pixels, so it survives renaming, and tells JPEG decoders apart.
        "fingerprint": digest(sorted(checked.digest for checked in cases)),
        "is_stereo": sample is not None,
    }
    if sample:
        samples = [checked.case.sample for checked in cases if checked.case.sample]
        matched = {each.scene for each in samples if "disparity" not in each.sources}
        described["matched_scenes"] = len(matched)
    return described


def _summarise(rows: Sequence[Row]) -> Iterator[dict[str, Any]]:
    groups = defaultdict(list)
    for row in rows:
        for density in filter(None, (ALL, row.case.density)):
            groups[row.data.name, row.method, row.view, density].append(row)
    for (name, method, view, density), members in groups.items():
        line: dict[str, Any] = {"set": name, "method": method, "view": view, "density": density}
        line["images"] = len(members)
        line["identical"] = sum(row.scores.get("psnr") == math.inf for row in members)
        scenes = [row.case.scene for row in members]
        for measure in (measure for measure in MEASURES if measure in members[0].scores):
            line[measure] = asdict(estimate([row.scores[measure] for row in members], scenes))
        if "seconds" in members[0].scores:
            median, slow = np.percentile([row.scores["seconds"] for row in members], [50, 95])
            warm_up = max(row.scores.get("warm_up_seconds", 0) for row in members)
            line["seconds"] = {"median": median, "p95": slow, "warm_up": warm_up or None}
        yield line


@dataclass(frozen=True)
class Interval:
    """None stands where too few values are finite."""

    count: int
    mean: float | None = None
    deviation: float | None = None  # between images
    margin: float | None = None  # half the confidence interval of the mean


def estimate(values: Sequence[float], scenes: Sequence[str]) -> Interval:
    """The mean of the finite values. Images of one scene are not independent, so count as one."""
    is_finite = np.isfinite(values)
    kept, groups = np.array(values)[is_finite], np.array(scenes)[is_finite]
    if len(kept) < 2:
        return Interval(len(kept), *kept.tolist())
    mean, deviation = float(kept.mean()), float(kept.std(ddof=1))
    residuals = np.bincount(np.unique(groups, return_inverse=True)[1], kept - mean)
    if len(residuals) < 2:
        return Interval(len(kept), mean, deviation)
    error = np.sqrt(np.square(residuals).sum() * len(residuals) / (len(residuals) - 1)) / len(kept)
    return Interval(len(kept), mean, deviation, float(error) * student_t(len(residuals) - 1))


@cache
def student_t(freedom: int) -> float:
    """The two-sided critical value."""
    # With t = sqrt(freedom) tan(angle), the density is a power of the angle's cosine.
    edges = np.linspace(0, np.pi / 2, 100_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(CONFIDENCE * mass[-1], mass, edges[1:])))
