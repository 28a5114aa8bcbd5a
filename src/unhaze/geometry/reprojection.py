"""Carrying disparity from the left view to the right, and checking it against what is there."""

import cv2
import numpy as np

from unhaze.geometry.scaling import reduced, resized

MOST_COLOUR_DISTANCE = 12
# The slips that people make: 128, 64 or 16 levels a pixel, whole pixels, half size, the sign.
# A factor of 0 fits one image given twice.
_LIKELY_FACTORS = (1, 2, 4, 16, 256, 0.5, 0.25, -1, 0)
_GOOD_FIT, _CLEARLY_BETTER = 0.4, 0.25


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


def photo_consistent(left: np.ndarray, right: np.ndarray, disparity_px: np.ndarray) -> np.ndarray:
    """Where the left pixel has the colour of its match, once the exposures are made equal.

    A match lies between two pixels, so any colour between theirs will do.
    """
    before, inside = at_matches(right, disparity_px + 0.5)
    after, _ = at_matches(right, disparity_px - 0.5)
    means = [np.array(cv2.mean(view, inside.view(np.uint8))[:3]) + 1 for view in (left, before)]
    balanced = cv2.transform(left, np.diag(means[1] / means[0]))
    allowed = balanced.clip(np.minimum(before, after), np.maximum(before, after))
    gap = cv2.absdiff(balanced, allowed).astype(np.float32)
    return inside & (np.einsum("yxc,yxc->yx", gap, gap) <= MOST_COLOUR_DISTANCE**2)


def hidden_from_the_right(
    left: np.ndarray, right: np.ndarray, disparity_px: np.ndarray, rival_px: np.ndarray
) -> np.ndarray:
    """Where the right view cannot see a pixel, and the rival disparity fails the colour test."""
    in_front_px, inside = at_matches(reproject(disparity_px), disparity_px)
    rival_fails = matching_columns(rival_px)[1] & ~photo_consistent(left, right, rival_px)
    return inside & (in_front_px > disparity_px + 1) & rival_fails


def fitting_factor(left: np.ndarray, right: np.ndarray, disparity_px: np.ndarray) -> float | None:
    """What the disparity must be multiplied by to line the views' detail up, if anything does."""
    scale = 400 / left.shape[1]
    details = [_detail(reduced(view, scale)) for view in (left, right)]
    sample = resized(disparity_px, details[0].shape) * min(scale, 1)
    sample[np.isinf(sample)] = np.nan
    fits = {}
    for factor in _LIKELY_FACTORS:
        seen, inside = at_matches(details[1], sample * factor)
        first, second = details[0][inside], seen[inside]
        has_enough = inside.sum() > np.isfinite(sample).sum() / 3
        energy = np.sqrt(np.square(first).sum() * np.square(second).sum()) + 1e-6
        fits[factor] = has_enough * (first * second).sum() / energy
    best = max(fits, key=fits.__getitem__)
    if fits[best] < _GOOD_FIT:
        return None
    return (best or None) if fits[best] > fits[1] + _CLEARLY_BETTER else 1


def faint_detail_agrees(
    left: np.ndarray, right: np.ndarray, disparity_px: np.ndarray
) -> np.ndarray:
    """Where a smooth surface has a grain that both eyes see, as a wall has and a blank sky has not.

    A matcher fills blank sky with the disparity of its edges, so its word alone is no evidence.
    """
    own = _detail(left)
    seen, inside = at_matches(_detail(right), disparity_px)
    shared, first, second = (
        cv2.blur(product * inside, (9, 9)) for product in (own * seen, own * own, seen * seen)
    )
    return (shared > 0.6 * np.sqrt(np.abs(first * second)) + 1e-4) & (first < 0.15)


def _detail(view: np.ndarray) -> np.ndarray:
    """Horizontal gradients, softly clipped so that a few strong edges do not rule."""
    return np.tanh(cv2.Sobel(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), cv2.CV_32F, 1, 0) / 30)
