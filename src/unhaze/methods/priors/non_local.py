"""Non-local dehazing: haze spreads each clear colour along a line that ends at the airlight."""

from functools import cache

import cv2
import numpy as np

from unhaze.methods.adapter import Photo, Restored
from unhaze.methods.priors import controls, wls
from unhaze.methods.priors.parts import grey_of

DIRECTIONS, LEAST_LINE_PIXELS = 1000, 50
LEAST_TRANSMISSION, STIFFNESS, HAZE_KEPT = 0.1, 0.1, 1.06
VOTE_STEP, VOTE_ANGLES = 0.02, 40
_LOOKUP_SIDE = 180


def restore(photo: Photo) -> Restored:
    airlight = vote_for_airlight(photo.rgb8)
    light = airlight[:, None, None]
    offsets = photo.planes - light
    radius = np.sqrt(np.einsum("cyx,cyx->yx", offsets, offsets)) + 1e-6
    lines = _nearest_direction(offsets, radius)

    counts, sums, squares = (
        np.bincount(lines.ravel(), weights, DIRECTIONS)
        for weights in (None, radius.ravel(), radius.ravel() ** 2)
    )
    longest = np.zeros(DIRECTIONS, np.float32)
    np.maximum.at(longest, lines.ravel(), radius.ravel())
    darkness_bound = 1 - (photo.planes / light).min(0)
    rough = np.maximum(radius / longest[lines], darkness_bound).clip(LEAST_TRANSMISSION, 1)

    # A line that is short or nearly empty says little about its clear end.
    members = np.maximum(counts, 1)
    spread = np.sqrt((squares / members - (sums / members) ** 2).clip(0))
    trust = (3 * (spread / (spread.max() + 1e-9) - 0.1)).clip(0.001, 1)
    trust *= (counts / LEAST_LINE_PIXELS).clip(0, 1)
    trust = trust[lines]
    # Where the top row is in doubt, as sky is, it is taken to be the farthest of its column.
    doubtful = trust[0] < 0.6
    rough[0, doubtful], trust[0, doubtful] = rough.min(0)[doubtful], 0.8
    transmission = wls.smooth(rough, trust, grey_of(photo.planes), STIFFNESS)
    transmission = transmission.clip(LEAST_TRANSMISSION, 1)

    clear = ((photo.planes - (1 - HAZE_KEPT * transmission) * light) / transmission).clip(0, 1)
    black, white = controls.limits(clear[:, ::2, ::2])
    return Restored(controls.stretched(clear, black.min(), white.max()), transmission, airlight)


def vote_for_airlight(image: np.ndarray) -> np.ndarray:
    """The colour that the most haze lines meet at (Berman, Treibitz and Avidan, 2017).

    A colour votes once for each brighter candidate that it lies on a line of. That depends only on
    the offset between them, so for each two channels, the tally is their histogram, filtered.
    """
    count = round(1 / VOTE_STEP) + 1
    span = [-255 * VOTE_STEP / 2, 255 * (1 + VOTE_STEP / 2)]
    red_green, red_blue, green_blue = (
        cv2.filter2D(
            cv2.calcHist([image], channels, None, [count, count], span * 2),
            -1,
            _votes_by_offset(count)[::-1, ::-1].copy(),
            anchor=(count - 1, count - 1),
            borderType=cv2.BORDER_CONSTANT,
        ).astype(np.float64)
        for channels in ([0, 1], [0, 2], [1, 2])
    )
    tally = red_green[:, :, None] * red_blue[:, None] * green_blue
    winner = np.array(np.unravel_index(tally.argmax(), tally.shape), np.float32)
    return winner.clip(1) * np.float32(VOTE_STEP)


@cache
def _votes_by_offset(count: int) -> np.ndarray:
    x, y = np.indices((count, count)) * VOTE_STEP
    distance = np.hypot(x, y)
    angles = np.arange(VOTE_ANGLES)[:, None, None] * np.pi / VOTE_ANGLES
    on_line = np.abs(x * np.sin(angles) - y * np.cos(angles)) < VOTE_STEP * (1 + distance / 2**0.5)
    return (on_line.any(0) * (1 + 5 * np.exp(-distance)) * (x * y > 0)).astype(np.float32)


def _nearest_direction(offsets: np.ndarray, radius: np.ndarray) -> np.ndarray:
    polar = np.arccos((offsets[2] / radius).clip(-1, 1))
    azimuth = np.arctan2(offsets[1], offsets[0]) + np.float32(np.pi)
    row, column = ((angle * (_LOOKUP_SIDE / np.pi)).astype(np.int32) for angle in (polar, azimuth))
    return _direction_table()[row, column]


@cache
def _direction_table() -> np.ndarray:
    """For each degree of the sphere, the nearest of some directions on a golden spiral."""

    def unit(polar: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
        parts = np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)
        return np.stack(np.broadcast_arrays(*parts), -1).astype(np.float32)

    turns = np.arange(DIRECTIONS) + 0.5
    directions = unit(np.arccos(1 - 2 * turns / DIRECTIONS), np.pi * (1 + 5**0.5) * turns)
    degrees = (np.arange(2 * _LOOKUP_SIDE + 1) + 0.5) * np.pi / _LOOKUP_SIDE
    rows = (unit(polar, degrees - np.pi) @ directions.T for polar in degrees[: _LOOKUP_SIDE + 1])
    return np.array([row.argmax(1) for row in rows])
