"""The two controls: the input as it is, and auto-levels, as any photo editor has it."""

import numpy as np

from unhaze.methods.adapter import Photo, Restored

CLIPPED_PERCENT = 0.5


def untouched(photo: Photo) -> Restored:
    return Restored(photo.planes)


def auto_levels(photo: Photo) -> Restored:
    return Restored(stretched(photo.planes, *limits(photo.planes)))


def limits(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's black and white, 3 x 1 x 1."""
    percents = CLIPPED_PERCENT, 100 - CLIPPED_PERCENT
    black, white = np.percentile(planes, percents, axis=(1, 2), keepdims=True).astype(np.float32)
    return black, white


def stretched(planes: np.ndarray, black: np.ndarray, white: np.ndarray) -> np.ndarray:
    """A channel of one value is left as it is."""
    has_range = white - black > 1e-4
    return (planes - black * has_range) / np.where(has_range, white - black, np.float32(1))
