"""Moving pictures and maps between their own size and a working size."""

import cv2
import numpy as np


def reduced(image: np.ndarray, scale: float) -> np.ndarray:
    """`image` averaged down by `scale`. It is never enlarged."""
    size = [max(1, round(side * min(scale, 1))) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def resized(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The nearest samples of a map or mask, so that no surface is made up between two others."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for new, old in zip(shape[:2], values.shape, strict=True)
    )
    return values.take(rows, 0).take(columns, 1)
