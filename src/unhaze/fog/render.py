"""The fog renderer: from disparity to optical depth, and from optical depth to a foggy view.

Like the scattering model, it uses only what NumPy arrays and torch tensors have in common.
"""

import math

from unhaze.core.curves import light_to_srgb, srgb_to_light
from unhaze.core.scattering import Values, veil


def ray_distance_m(
    disparity_px: Values, off_axis_px: Values, *, focal_px: Values, baseline_m: Values
) -> Values:
    """Distance along the line of sight, as BidNet's fog uses. Zero disparity is very far."""
    return baseline_m * (focal_px**2 + off_axis_px**2) ** 0.5 / disparity_px.clip(1e-4, None)


def relative_depth(nearness: Values, *, far_over_near: Values) -> Values:
    """Depth in [0, 1], as LSFD's fog uses, from disparity scaled to [0, 1]."""
    nearness = nearness.clip(0, 1)
    return (1 - nearness) / (1 + (far_over_near - 1) * nearness)


def transmission_through(optical_depth: Values) -> Values:
    return math.e**-optical_depth


def render(clear: Values, transmission: Values, airlight: Values, *, gamma: Values = 1.0) -> Values:
    """The foggy view. A gamma of 1 blends encoded values, as the papers do; 2.2 blends light."""
    return veil(clear**gamma, transmission, airlight**gamma).clip(0, None) ** (1 / gamma)


def render_in_light(clear: Values, transmission: Values, airlight: Values) -> Values:
    """`render` for sRGB values, blending the light that they stand for."""
    return light_to_srgb(render(srgb_to_light(clear), transmission, srgb_to_light(airlight)))
