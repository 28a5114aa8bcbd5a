"""The scattering model, I = J t + A (1 - t), in both directions.

Only arithmetic operators appear here, so these same lines serve NumPy arrays, torch tensors
and the scalars of the compiled full-size pass.
"""

from typing import Any

# A NumPy array, a torch tensor or a float.
Values = Any

# The most that any method amplifies a pixel is the inverse of this.
LEAST_TRANSMISSION = 0.05


def veil(clear: Values, transmission: Values, airlight: Values) -> Values:
    """What a camera sees of `clear` through haze."""
    return airlight + (clear - airlight) * transmission


def unveil(hazy: Values, transmission: Values, airlight: Values) -> Values:
    """The inverse of `veil`."""
    return airlight + (hazy - airlight) / transmission


def pixel_transmission(level: Values, slopes: Values, colour: Values) -> Values:
    """The transmission of a pixel, which is locally linear in its three colour values.

    Estimated small, `level` and `slopes` are smooth; the colour brings the edges back at full size.
    """
    return level + slopes[0] * colour[0] + slopes[1] * colour[1] + slopes[2] * colour[2]


def at_least(values: Values, least: Values) -> Values:
    return values.clip(least, None)


def at_most(values: Values, most: Values) -> Values:
    return values.clip(None, most)
