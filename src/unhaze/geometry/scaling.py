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


def signature(image: np.ndarray, side: int) -> np.ndarray:
    """A thumbnail's detail as a unit vector, whose dot products tell copies of an RGB picture."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)
    # Broad shading is left out, since all skies share it.
    detail = (small - cv2.GaussianBlur(small, (0, 0), 2)).ravel()
    return detail / (np.linalg.norm(detail) + 1)


def preview_jpeg(image: np.ndarray, side_px: int = 640, quality: int = 82) -> bytes:
    """An RGB uint8 picture for a page."""
    small = reduced(image, side_px / max(image.shape))
    return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
