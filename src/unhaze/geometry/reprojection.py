"""Carrying disparity from the left view to the right."""

import numpy as np


def matching_columns(disparity_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The right view's column for each left pixel, and where it is known and inside the frame."""
    width = disparity_px.shape[1]
    columns = np.rint(np.arange(width, dtype=np.float32) - disparity_px)
    inside = (columns >= 0) & (columns < width)
    return np.where(inside, columns, 0).astype(np.int32), inside


def at_matches(right: np.ndarray, disparity_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the right view holds at each left pixel's match, and where there is a match."""
    columns, inside = matching_columns(disparity_px)
    return right[np.arange(len(right))[:, None], columns], inside


def reproject(disparity_px: np.ndarray) -> np.ndarray:
    """The right view's disparity. The nearest surface wins; where nothing lands is NaN."""
    height, width = disparity_px.shape
    columns, inside = matching_columns(disparity_px)
    places = columns + np.arange(height)[:, None] * width
    landed = np.full(height * width, -np.inf, np.float32)
    np.maximum.at(landed, places[inside], disparity_px[inside])
    landed[np.isinf(landed)] = np.nan
    return landed.reshape(height, width)


def fill_from_behind(disparity_px: np.ndarray, *, to_the_edges: bool = True) -> np.ndarray:
    """Give each hole the farther of its two ends in the row: it is background that one eye lacks.

    A hole at the frame's edge has one end, and stays NaN unless `to_the_edges`.
    """
    ends = _carry_right(disparity_px), _carry_right(disparity_px[:, ::-1])[:, ::-1]
    return np.fmin(*ends) if to_the_edges else np.minimum(*ends)


def _carry_right(values: np.ndarray) -> np.ndarray:
    """Replace each NaN with the nearest number to its left, where there is one."""
    source = np.where(np.isfinite(values), np.arange(values.shape[1], dtype=np.int32), 0)
    return np.take_along_axis(values, np.maximum.accumulate(source, axis=1), axis=1)
