"""The dark channel prior: most clear patches hold a pixel that is dark in some channel."""

import cv2
import numpy as np

from unhaze.core.guided import GuidedFilter
from unhaze.methods.adapter import Photo, Restored
from unhaze.methods.priors.parts import darkest_channel, haziest_colours, patch_minimum

HAZE_REMOVED, LEAST_TRANSMISSION = 0.95, 0.1
GUIDED_RADIUS_PX, GUIDED_EPSILON = 20, 0.001


def restore(photo: Photo) -> Restored:
    rough, airlight = estimate(photo)
    transmission = GuidedFilter(photo.rgb8, GUIDED_RADIUS_PX, GUIDED_EPSILON)(rough)
    return photo.unveiled(transmission.clip(LEAST_TRANSMISSION, 1), airlight)


def estimate(photo: Photo) -> tuple[np.ndarray, np.ndarray]:
    """The transmission, blocky as yet, and the airlight."""
    # The minimum over a patch commutes with scaling a channel, so it is taken once, in 8 bits.
    darkest = patch_minimum(photo.rgb8)
    candidates = haziest_colours(photo.rgb8, darkest_channel(darkest))
    airlight = candidates[len(candidates) // 2]
    scaled = cv2.transform(darkest.astype(np.float32), np.diag(HAZE_REMOVED / 255 / airlight))
    return 1 - darkest_channel(scaled), airlight
