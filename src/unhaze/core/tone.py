"""The limits and the curve that results pass through, for arrays, tensors and compiled scalars."""

import numpy as np

from unhaze.core.images import NEARLY_WHITE
from unhaze.core.scattering import Values, at_least, at_most

# Single precision, or the compiled passes would work in double.
_ZERO, _ONE = np.float32(0), np.float32(1)
# A value keeps at least this share of its distance from black, and from white.
_SHADOW_KEPT, _HIGHLIGHT_KEPT = np.float32(0.03), np.float32(0.2)
_MOST_LIFT = 4.0
LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)
# The median brightness below which a picture looks gloomy.
GLOOMY = 0.31


def unclipped(clear: Values, hazy: Values) -> Values:
    """`clear`, held short of black and of white unless `hazy` was there already."""
    darkest = at_most(hazy * _SHADOW_KEPT, hazy)
    brightest = at_least(at_most((hazy - _ONE) * _HIGHLIGHT_KEPT + _ONE, NEARLY_WHITE), hazy)
    return at_most(at_least(clear, darkest), brightest)


def lifted(value: Values, lift: Values) -> Values:
    """A curve of slope `lift` at black, which ends just short of white. Values past it stay."""
    inside = at_most(at_least(value, _ZERO), NEARLY_WHITE)
    gain = (lift - _ONE) * (-inside + NEARLY_WHITE) / ((lift - _ONE) * inside + NEARLY_WHITE)
    return value + inside * gain


def lift_between(value: Values, wanted: Values, least: float = 1) -> Values:
    """The lift that takes `value` to `wanted`. Under 1, it darkens."""
    value, wanted = ((level / NEARLY_WHITE).clip(1e-3, 1 - 1e-3) for level in (value, wanted))
    return (wanted * (1 - value) / (value * (1 - wanted))).clip(least, _MOST_LIFT)
