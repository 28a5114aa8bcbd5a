"""Finding the sky of a clear picture, where a matcher has nothing to hold on to."""

import cv2
import numpy as np


def find_sky(image: np.ndarray) -> np.ndarray:
    """Smooth, bright or blue regions of an RGB uint8 picture that hang from its top edge."""
    colour = cv2.GaussianBlur(image, (0, 0), 0.8).astype(np.float32)
    red, green, blue = colour.transpose(2, 0, 1)
    sky_coloured = ((blue > 165) & (blue > red - 12)) | (
        (blue > 110) & (blue > red + 25) & (blue > green)
    )
    square = np.ones((3, 3), np.uint8)
    smooth = cv2.morphologyEx(colour, cv2.MORPH_GRADIENT, square).max(2) < 14
    count, labels, boxes, centres = cv2.connectedComponentsWithStats(
        (sky_coloured & smooth).astype(np.uint8), connectivity=4
    )
    height = image.shape[0]
    along_top = np.bincount(labels[height // 100], minlength=count)
    at_top = along_top > 0.4 * boxes[:, cv2.CC_STAT_WIDTH]
    high_up = centres[:, 1] < 0.4 * height
    large = boxes[:, cv2.CC_STAT_AREA] > 0.001 * labels.size
    core = (at_top & high_up & large & (np.arange(count) > 0))[labels].astype(np.uint8)

    # Grow up to the skyline, and into the gaps between leaves, wherever the colour is the sky's.
    reach = (0, 0), height / 60
    nearby = cv2.GaussianBlur(core.astype(np.float32), *reach)
    sky_colour = cv2.GaussianBlur(colour * core[..., None], *reach) / (nearby[..., None] + 1e-6)
    alike = (nearby > 0.02) & (np.abs(image - sky_colour).max(2) < 32)
    return (core > 0) | alike
