"""Means, and how sure they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

CONFIDENCE = 0.95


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
