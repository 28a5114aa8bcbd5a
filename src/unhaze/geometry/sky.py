"""Finding the sky of a clear picture, where a matcher has nothing to hold on to."""

import cv2
import numpy as np

# A patch measured at more than this share of the scene's median nearness is not far.
_FAR_SHARE = 0.1


def find_sky(
    image: np.ndarray, nearness: np.ndarray | None = None, trusted: np.ndarray | None = None
) -> np.ndarray:
    """Smooth, bright or blue regions of an RGB uint8 picture that hang from its top edge.

    With a `nearness` map (NaN where unknown), a region is a wall instead if much of it was
    measured, at `trusted` pixels, as near. Patches that poles or wires cut off are then found too.
    """
    colour = cv2.GaussianBlur(image, (0, 0), 0.8).astype(np.float32)
    red, green, blue = colour.transpose(2, 0, 1)
    is_pale = (blue > 165) & (blue > red - 12)
    is_blue = (blue > 110) & (blue > red + 25) & (blue > green)
    square = np.ones((3, 3), np.uint8)
    smooth = cv2.morphologyEx(colour, cv2.MORPH_GRADIENT, square).max(2) < 14
    count, labels, boxes, centres = cv2.connectedComponentsWithStats(
        ((is_pale | is_blue) & smooth).astype(np.uint8), connectivity=4
    )
    height, areas = image.shape[0], boxes[:, cv2.CC_STAT_AREA]
    along_top = np.bincount(labels[height // 100], minlength=count)
    at_top = along_top > 0.4 * boxes[:, cv2.CC_STAT_WIDTH]
    candidates = (centres[:, 1] < 0.4 * height) & (np.arange(count) > 0)
    is_sky = candidates & at_top & (areas > 0.001 * labels.size)

    walls = np.zeros(count, bool)
    if nearness is not None and is_sky.any() and (nearness > 0).any():
        usual_cover = np.isfinite(nearness).mean()
        known = np.isfinite(nearness) & (True if trusted is None else trusted)
        is_far = nearness[known] < _FAR_SHARE * np.median(nearness[nearness > 0])
        measured, far = (np.bincount(labels[known], weights, count) for weights in (None, is_far))
        walls[1:] = ((measured > 0.25 * usual_cover * areas) & (far < 0.1 * measured))[1:]
        is_sky &= ~walls
        if is_sky.any():
            sums = [np.bincount(labels.ravel(), plane.ravel()) for plane in (red, green, blue)]
            means = np.stack(sums, 1) / np.maximum(areas, 1)[:, None]
            unlike = np.abs(means[:, None] - means[is_sky]).max(2).min(1)
            is_sky |= candidates & ~walls & (unlike < 40) & (areas > 0.002 * labels.size)

    # Grow up to the skyline, and into the gaps between leaves, wherever the colour is the sky's.
    core, reach = is_sky[labels], ((0, 0), height / 60)
    nearby = cv2.GaussianBlur(core.astype(np.float32), *reach)
    sky_colour = cv2.GaussianBlur(colour * core[..., None], *reach) / (nearby[..., None] + 1e-6)
    alike = (nearby > 0.02) & (np.abs(image - sky_colour).max(2) < 32)
    return core | (alike & ~(walls & (areas > 0.001 * labels.size))[labels])
