"""Black bars at the edges of a frame."""

import numpy as np

from unhaze.core.images import colour_channels, white_level

_BLACK, _MOST_LIT_SHARE, _MOST_BAR_SHARE = 10 / 255, 0.01, 0.3
_SAMPLES_A_LINE = 200


def bar_depths(image: np.ndarray) -> list[int]:
    """At the top, bottom, left and right of an H x W x C image. Subtitles may lie in a bar."""
    turned = image.swapaxes(0, 1)
    return [_depth(lines) for lines in (image, image[::-1], turned, turned[::-1])]


def _depth(lines: np.ndarray) -> int:
    sample = lines[: int(len(lines) * _MOST_BAR_SHARE), :: 1 + lines.shape[1] // _SAMPLES_A_LINE]
    if not _are_black(sample[:2]).any():
        return 0
    return int(np.flatnonzero(_are_black(sample))[-1]) + 1


def _are_black(lines: np.ndarray) -> np.ndarray:
    """Whatever colour lies under full transparency counts as black."""
    colours = colour_channels(lines.shape[2])
    is_lit = (lines[..., :colours] > _BLACK * white_level(lines.dtype)).any(2)
    return (is_lit & lines[..., colours:].all(2)).mean(1) <= _MOST_LIT_SHARE
