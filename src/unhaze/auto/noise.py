"""Which part of a pixel is noise, for arrays, tensors and compiled scalars.

A pixel is split into fine detail (its distance from the 3x3 mean) and a middle band (from that mean
to the 9x9 mean). Each band counts as noise as far as its local energy is no more than noise would
give, as in Lee's filter (1980). Of the middle band, with JPEG's blotches, only colour counts.
"""

import numpy as np

from unhaze.core.scattering import Values, at_least

FINE_PX, WIDE_PX = 3, 9
# The variance in 3x3 windows is averaged over nine of them. This quantile of that is noise alone.
NOISE_QUANTILE = 0.06
# In a picture with no smooth parts it is texture, so noise is taken to be at most this.
MOST_GRAIN = (3 / 255) ** 2
# The energy of white noise in the middle band's colour, for a variance of 1.
BLOTCH_SHARE = 0.07
# Energy up to this many times that of noise is all noise. Real colour has little fine detail.
_BRIGHTNESS_MARGIN, _COLOUR_MARGIN, _BLOTCH_MARGIN = np.float32(2), np.float32(8), np.float32(10)
_THIRD, _TINY = np.float32(1 / 3), np.float32(1e-12)
# An edge in brightness makes a change of colour more likely to be real.
_EDGE_WEIGHT = np.float32(0.1)


def split_colour(red: Values, green: Values, blue: Values) -> tuple[Values, Values, Values, Values]:
    """Brightness, and each channel's distance from it."""
    grey = (red + green + blue) * _THIRD
    return grey, red - grey, green - grey, blue - grey


def noise_in(
    fine: Values, middle: Values, variance: Values, grain: Values, blotches: Values
) -> tuple[Values, Values, Values]:
    """The noise in red, green and blue.

    `fine` and `middle` are each a `split_colour`, and `variance` is that of the 3x3 window.
    `grain` and `blotches` are what noise alone gives of that variance, and in the middle band.
    """
    grey = fine[0] * noise_share(variance, grain * _BRIGHTNESS_MARGIN)
    of_fine = noise_share(variance, grain * _COLOUR_MARGIN)
    colour = middle[1] * middle[1] + middle[2] * middle[2] + middle[3] * middle[3]
    energy = colour * _THIRD + middle[0] * middle[0] * _EDGE_WEIGHT
    of_middle = noise_share(energy, blotches * _BLOTCH_MARGIN)
    return (
        grey + fine[1] * of_fine + middle[1] * of_middle,
        grey + fine[2] * of_fine + middle[2] * of_middle,
        grey + fine[3] * of_fine + middle[3] * of_middle,
    )


def noise_share(energy: Values, noise: Values) -> Values:
    return noise / at_least(energy, noise + _TINY)
