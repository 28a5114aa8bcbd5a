"""Steps that several published methods have in common."""

import cv2
import numpy as np

# An airlight is divided by, so a black one is raised to this.
LEAST_AIRLIGHT = np.float32(1 / 255)
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def patch_minimum(plane: np.ndarray, side_px: int = 15) -> np.ndarray:
    return cv2.erode(plane, np.ones((side_px, side_px), np.uint8))


def darkest_channel(image: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(image)
    return np.minimum(np.minimum(red, green), blue)


def grey_of(planes: np.ndarray) -> np.ndarray:
    return np.einsum("c,cyx->yx", LUMA, planes)


def haziest_colours(image: np.ndarray, haziness: np.ndarray, share: float = 0.001) -> np.ndarray:
    """N x 3 in (0, 1]: the colours of the top `share` of `haziness`, ties too, darkest first."""
    flat = haziness.ravel()
    # Sorting is slow, so a sample first rules most pixels out.
    sample = np.sort(flat[::61])
    places = np.flatnonzero(flat >= sample[int(len(sample) * (1 - share) * 0.97)])
    count = min(max(1, int(flat.size * share)), len(places))
    places = places[flat[places] >= np.sort(flat[places])[-count]]
    colours = image.reshape(-1, 3)[places[:: 1 + len(places) // (10 * count)]] / np.float32(255)
    return np.maximum(colours[np.argsort(colours @ LUMA, kind="stable")], LEAST_AIRLIGHT)


def brightest_patches(image: np.ndarray) -> np.ndarray:
    """An airlight: for each channel, the largest value that fills a whole patch."""
    peaks = [patch_minimum(channel).max() for channel in cv2.split(image)]
    return np.maximum(np.array(peaks, np.float32) / 255, LEAST_AIRLIGHT)
