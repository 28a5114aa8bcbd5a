"""Moving between an image's own size and the small size at which haze is estimated."""

from collections.abc import Sequence
from functools import lru_cache

import numba
import numpy as np

from unhaze.core.images import colour_channels, white_level
from unhaze.core.parallel import in_bands

_LEAST_ALPHA = 1e-6


@lru_cache(maxsize=64)
def taps(source: int, target: int, *, linear: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Source indices and weights, each target x taps.

    Shrinking takes area means. Enlarging, or `linear`, interpolates between two taps.
    """
    scale = source / target
    width = 1 if linear else max(scale, 1)
    starts = (np.arange(target)[:, None] + 0.5) * scale - width / 2
    indices = np.floor(starts) + np.arange(np.ceil(width) + 1)
    weights = (np.minimum(indices + 1, starts + width) - np.maximum(indices, starts)).clip(
        0
    ) / width
    return indices.clip(0, source - 1).astype(np.uint32), weights.astype(np.float32)


def shrink(views: Sequence[np.ndarray], size: tuple[int, int]) -> np.ndarray:
    """N x 3 x h x w float32 colour in [0, 1], from contiguous H x W x C views of one size.

    A pixel counts as much as it is opaque. Where none is visible, the picture is mirrored.
    """
    smalls = np.empty((len(views), 3, *size), np.float32)
    for view, small in zip(views, smalls, strict=True):
        channels = view.shape[2]
        if channels == 3:
            _resample(view, small)
            continue
        planes = _resample(view, np.empty((channels, *size), np.float32))
        small[:] = planes[: colour_channels(channels)]
        if channels % 2 == 0:
            is_visible = planes[-1] > _LEAST_ALPHA
            np.divide(small, planes[-1], out=small, where=is_visible)
            small.clip(0, 1, out=small)
            if is_visible.any() and not is_visible.all():
                _mirror_into_holes(small, is_visible)
    return smalls


def _mirror_into_holes(planes: np.ndarray, is_visible: np.ndarray) -> None:
    """A flat filling would look like haze, and a mirror image is as hazy as the picture is."""
    # Imported here because OpenCV loads slowly, and most pictures have no holes.
    import cv2

    _, labels = cv2.distanceTransformWithLabels(
        (~is_visible).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    holes = np.argwhere(~is_visible)
    # Labels count the visible cells row by row, from 1.
    nearest = np.argwhere(is_visible)[labels[~is_visible] - 1]
    opposite = (2 * nearest - holes).clip(0, np.subtract(is_visible.shape, 1))
    rows, columns = np.where(is_visible[tuple(opposite.T)][:, None], opposite, nearest).T
    planes[:, ~is_visible] = planes[:, rows, columns]


def enlarge(plane: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """A float32 map in [0, 1] at another size."""
    large = np.empty((1, size[0], size[1]), np.float32)
    return _resample(np.ascontiguousarray(plane)[..., None], large)[0]


def _resample(image: np.ndarray, small: np.ndarray) -> np.ndarray:
    """Fill C x h x w `small` with values in [0, 1], with any colour multiplied by alpha."""
    (height, width, channels), size = image.shape, small.shape[1:]
    white = np.float32(white_level(image.dtype))
    rows, columns, layout = taps(height, size[0]), taps(width, size[1]), (0,) * channels
    flat = image.reshape(height, -1)
    in_bands(
        lambda *band: _shrink_rows(flat, layout, white, *rows, *columns, small, *band),
        size[0],
        max(height * width, size[0] * size[1]),
    )
    return small


@numba.njit(cache=True, nogil=True, fastmath=True)
def _shrink_rows(
    image: np.ndarray, layout: tuple[int, ...], white: np.float32,
    rows: np.ndarray, row_weights: np.ndarray, columns: np.ndarray, column_weights: np.ndarray,
    small: np.ndarray, first: int, end: int,
) -> None:  # fmt: skip
    # A tuple's length is part of its type, so each channel count gets loops that vectorise.
    channels = len(layout)
    line = np.empty(image.shape[1], np.float32)
    pixels = line.reshape(-1, channels)
    for y in range(first, end):
        line[:] = 0
        for tap in range(rows.shape[1]):
            source, weight = image[rows[y, tap]], row_weights[y, tap] / white
            if weight == 0:
                continue
            if channels % 2:
                for i in range(len(line)):
                    line[i] += weight * np.float32(source[i])
            else:
                for x in range(len(pixels)):
                    cover = weight * np.float32(source[x * channels + channels - 1])
                    for channel in range(channels - 1):
                        line[x * channels + channel] += (
                            cover / white * np.float32(source[x * channels + channel])
                        )
                    line[x * channels + channels - 1] += cover
        for x in range(len(columns)):
            for channel in range(channels):
                total = np.float32(0)
                for tap in range(columns.shape[1]):
                    total += column_weights[x, tap] * pixels[columns[x, tap], channel]
                small[channel, y, x] = min(max(total, np.float32(0)), np.float32(1))
