"""Setting exposure and white again, by a curve a channel that leaves black and white in place."""

import numpy as np

from unhaze.core.images import colour_channels, white_level
from unhaze.core.tone import GLOOMY, LUMA, lift_between, lifted

# In encoded values, and a little short, because medians are taken on a sample.
_HALF_A_STOP = 2 ** (-0.46 / 2.2)
# A pair more often feeds a program than a person, so it is only kept from being dark.
_DARK = 0.22
_KEPT = 0.94  # of the input's brightness
_SAMPLES_A_SIDE = 64
# Of a cast that haze has laid over the whole frame, this share is taken out.
_CAST_REMOVED = 0.55
# The most by which the mean colour may move further from grey.
_MOST_NEW_TINT = 0.03


def find_lifts(
    hazy: np.ndarray, clear: np.ndarray, *, is_single: bool, is_bright: bool
) -> np.ndarray:
    """The slopes at black of red, green and blue.

    Haze adds light, so taking it out darkens a picture. The median of all but the sky is brought
    nearly back to the input's, but no further than ends its gloom. `is_bright` goes on until the
    whole frame's median is within half a stop. Only a single view has its white set.
    """
    before, after, is_high = _samples(hazy, clear)
    if np.array_equal(before, after):
        return np.ones(3)
    lifts = _white_lifts(before, after) if is_single else np.ones(3)
    was, now = before @ LUMA, lifted(after, lifts) @ LUMA
    is_sky = (was > 0.55) & is_high & (np.abs(after - before).max(1) < 0.04) | (now > 0.85)
    land = ~is_sky if not is_sky.all() else is_sky
    enough = GLOOMY if is_single else _DARK
    lift = lift_between(np.median(now[land]), np.minimum(np.median(was[land]) * _KEPT, enough))
    if is_bright:
        lift = max(lift, lift_between(np.median(now), np.median(was) * _HALF_A_STOP))
    lifts = lifts * lift
    return lifts * _against_new_tint(before, lifted(after, lifts)) if is_single else lifts


def _white_lifts(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Dust and dusk tint everything alike. A sunset or a red wall does not, and is left."""
    warmth = np.log((before[:, 0] + 0.03) / (before[:, 2] + 0.03))
    least, most = np.percentile(warmth, [5, 95])
    everywhere = max(least, 0) - min(most, 0)
    is_cast = np.interp(everywhere, [0.03, 0.12], [0, 1])
    # At night the colour is the lamps' own.
    is_day = np.interp(np.median(before.max(1)), [0.3, 0.45], [0.3, 1])
    was_hazy = np.interp(np.abs(after - before).mean(), [0.01, 0.04], [0, 1])
    # Judged on the bright parts: in shadows a channel may be nearly black, and would overshoot.
    white = after[after @ LUMA >= np.percentile(after @ LUMA, 75)].mean(0)
    return _towards(white, white @ LUMA, _CAST_REMOVED * is_cast * is_day * was_hazy)


def _against_new_tint(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    was, now = before.mean(0), after.mean(0)
    old, new = (np.linalg.norm(colour - colour.mean()) for colour in (was, now))
    return _towards(now, now @ LUMA, max(new - old - _MOST_NEW_TINT, 0) / (new + 1e-6))


def _towards(colour: np.ndarray, grey: float, share: float) -> np.ndarray:
    return lift_between(colour, colour + share * (grey - colour), least=0.25)


def _samples(hazy: np.ndarray, clear: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same visible pixels of both, N x 3, and whether each lies in the top of the frame."""
    grid = tuple(slice(None, None, 1 + side // _SAMPLES_A_SIDE) for side in hazy.shape[:2])
    before, after, colours = hazy[grid], clear[grid], colour_channels(hazy.shape[2])
    is_visible = before[..., colours:].all(2)
    is_visible |= not is_visible.any()
    is_high = np.nonzero(is_visible)[0] < 0.3 * len(before)
    before, after = (
        sample[is_visible][:, np.arange(3) % colours] / white_level(hazy.dtype)
        for sample in (before, after)
    )
    return before.clip(0, 1), after.clip(0, 1), is_high
