"""Transfer curves: from stored values in [0, 1] to the light that they stand for."""

import numpy as np

from unhaze.core.scattering import Values

# Below this encoded value, the sRGB curve is a straight line.
_SRGB_KNEE = 0.04045


def srgb_to_light(value: Values) -> Values:
    curve = ((value.clip(_SRGB_KNEE, None) + 0.055) / 1.055) ** 2.4
    return curve + (value - _SRGB_KNEE).clip(None, 0) / 12.92


def light_to_srgb(light: Values) -> Values:
    toe = light.clip(None, _SRGB_KNEE / 12.92)
    return (
        12.92 * toe + 1.055 * light.clip(_SRGB_KNEE / 12.92, None) ** (1 / 2.4) - 0.055 - _SRGB_KNEE
    )


def pq_to_light(value: np.ndarray) -> np.ndarray:
    """SMPTE ST 2084. A white surface, at 203 cd/m² (ITU-R BT.2408), gives 1."""
    root = value ** (32 / 2523)
    share = ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
    return share * 10_000 / 203


def hlg_to_light(value: np.ndarray) -> np.ndarray:
    """The scene's light in ITU-R BT.2100. A white surface, at a value of 0.75, gives 1."""
    upper = (np.exp((value - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(value <= 0.5, value**2 / 3, upper) / 0.26496256
