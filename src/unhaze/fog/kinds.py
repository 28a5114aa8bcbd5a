"""What sets the kinds of haze apart, for `add_fog`'s arrays and for training's tensors alike."""

from unhaze.core.scattering import Values

KINDS = "plain", "camera", "aerial", "dust", "night"
# Red, green and blue airlight, of the brightest channel.
SKYLIGHT, DUST = (0.72, 0.83, 1.0), (1.0, 0.74, 0.25)


def by_channel(optical_depth: Values, red_to_blue: Values, excess: Values) -> Values:
    """Fine haze scatters blue more than red. `red_to_blue` is 1, 0 and -1 along the channels."""
    return optical_depth * (1 - excess * red_to_blue)


def lamp_glow(distance_squared: Values, radius: Values) -> Values:
    """The light that fog scatters round a lamp, as a share of that at its centre."""
    return 1 / (1 + distance_squared / (radius * radius))
