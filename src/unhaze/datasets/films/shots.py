"""Cutting a film into shots, and choosing up to two frames of each."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from unhaze.io.video import Video

LEAST_SHOT_FRAMES, MARGIN_FRAMES, LEAST_GAP_FRAMES = 5, 2, 12
# A change is a cut if it is this much, and twice, above those around it. The first measure is of
# colour, in code values; the second is of pattern, whatever the brightness.
_LEAST_JUMPS = 7.0, 0.35
_THUMBNAIL, _OVERSAMPLING = (32, 18), 8


@dataclass(frozen=True)
class Shot:
    start: int
    end: int  # the frame after its last
    picks: list[tuple[int, int]]  # frame numbers and their timestamps


class Scan:
    """A few numbers a frame, which is all that is kept of a film."""

    def __init__(self) -> None:
        self.stamps, self._measures = array("q"), array("f")

    def read(self, video: Video) -> Iterator[int]:
        """Yield each frame's timestamp."""
        before = None
        for frame in video.frames():
            coarse = video.glimpse(frame, *(side * _OVERSAMPLING for side in _THUMBNAIL))
            colour = cv2.resize(coarse, _THUMBNAIL, interpolation=cv2.INTER_AREA)
            grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY).astype(np.float32)
            # Black bars are whole rows or columns, so taking out the means of both removes them.
            pattern = grey - grey.mean(0)
            pattern -= pattern.mean(1, keepdims=True)
            pattern /= cv2.norm(pattern) + 1.5 * pattern.size**0.5
            now = colour, pattern
            before = before or now
            jumps = (
                cv2.norm(colour, before[0], cv2.NORM_L1) / colour.size,
                cv2.norm(pattern, before[1]),
            )
            mean, contrast = cv2.meanStdDev(grey)
            self._measures.extend([*jumps, mean.item(), contrast.item()])
            self.stamps.append(frame.pts or 0)
            before = now
            yield self.stamps[-1]

    def shots(self) -> list[Shot]:
        if not self.stamps:
            return []
        *jumps, mean, contrast = np.reshape(self._measures, (-1, 4)).T
        is_cut = np.logical_or(*map(_stands_out, jumps, _LEAST_JUMPS))
        # A fade has no cut, but passes through black or white.
        is_blank = (contrast < 2) & ((mean < 5) | (mean > 250))
        is_cut[1:] |= is_blank[1:] != is_blank[:-1]
        edges = [0, *(np.flatnonzero(is_cut[1:]) + 1).tolist(), len(mean)]
        shots = []
        for start, end in pairwise(edges):
            frames = [start + offset for offset in _picks(contrast[start:end])]
            shots.append(Shot(start, end, [(frame, self.stamps[frame]) for frame in frames]))
        return shots


def _stands_out(jumps: np.ndarray, least: float) -> np.ndarray:
    """Against the second largest of its neighbours, as a pan in repeated frames moves in fits."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(jumps, 6), 13)
    usual = np.sort(np.delete(windows, 6, 1))[:, -2]
    return (jumps > usual + least) & (jumps > 2 * usual)


def _picks(contrast: np.ndarray) -> list[int]:
    if len(contrast) < LEAST_SHOT_FRAMES:
        return []
    first = _fade_length(contrast) + MARGIN_FRAMES
    last = len(contrast) - 1 - _fade_length(contrast[::-1]) - MARGIN_FRAMES
    if last - first < LEAST_GAP_FRAMES:
        return [min(max((first + last) // 2, 0), len(contrast) - 1)]
    return [first, last]


def _fade_length(contrast: np.ndarray) -> int:
    """For how many frames the contrast climbs, if it starts well below where that ends."""
    climbs = contrast[2:] > 1.015 * contrast[:-2]
    length = len(contrast) - 1 if climbs.all() else int(climbs.argmin())
    return length if contrast[0] < 0.75 * contrast[length] else 0
