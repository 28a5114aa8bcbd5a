"""The colour attenuation prior: haze raises brightness and lowers saturation."""

import numpy as np

from unhaze.core.guided import GuidedFilter
from unhaze.methods.adapter import Photo, Restored
from unhaze.methods.priors.parts import haziest_colours, patch_minimum

# The paper's fitted model of depth. Its random error term is left out, so that runs repeat.
OFFSET, PER_VALUE, PER_SATURATION = 0.121779, 0.959710, -0.780245
BETA, LEAST_TRANSMISSION = 1.0, 0.05
GUIDED_RADIUS_PX, GUIDED_EPSILON = 15, 0.001


def restore(photo: Photo) -> Restored:
    value = photo.planes.max(0)
    saturation = (value - photo.planes.min(0)) / (value + 1e-9)
    rough = patch_minimum(OFFSET + PER_VALUE * value + PER_SATURATION * saturation)
    depth = GuidedFilter(photo.rgb8, GUIDED_RADIUS_PX, GUIDED_EPSILON)(rough)
    airlight = haziest_colours(photo.rgb8, rough)[-1]
    return photo.unveiled(np.exp(-BETA * depth).clip(LEAST_TRANSMISSION, 1), airlight)
