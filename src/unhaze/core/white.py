"""Finding white, where a picture's dtype does not say where it lies."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np

from unhaze.core.encoding import CURVE_POINTS, Encoding, is_16_bit
from unhaze.core.errors import InputError
from unhaze.core.images import with_channel_axis

BITS = range(8, 17)
# Cameras put 8 to 14 bits in 16. Anything brighter is taken to use them all.
_MOST_CAMERA_BITS = 14
# An editor that embeds a profile fills the range, and a quarter of it is not dark in linear light.
_MOST_BITS_WITH_PROFILE = 12
_HIGHLIGHT_PERCENTILE = 99.5


def check_bits(bits: int | None) -> None:
    if bits is not None and not (isinstance(bits, Integral) and bits in BITS):
        raise InputError(f"bits must be a whole number from 8 to 16, not {bits!r}")


def with_white(
    images: Sequence[np.ndarray], encodings: Sequence[Encoding], bits: int | None
) -> list[Encoding]:
    """`encodings` with the one white that the views share. `bits` is the user's word."""
    check_bits(bits)
    views = list(zip(map(with_channel_axis, images), encodings, strict=True))
    if deep := [view for view in views if is_16_bit(view[0].dtype)]:
        bits = _used_bits(deep, bits or deep[0][1].bits)
    encodings = [replace(encoding, bits=bits if deep else None) for encoding in encodings]

    # A sky in HDR is brighter than a white surface, and haze is estimated only up to white.
    white = max(map(_highlight, (pixels for pixels, _ in views), encodings))
    return [
        each if each.curve is None else replace(each, curve=each.curve / white)
        for each in encodings
    ]


def _used_bits(views: Sequence[tuple[np.ndarray, Encoding]], told: int | None) -> int | None:
    """None for a black picture, which fits any depth."""
    if told == 16:
        return told
    samples = np.concatenate([_colours(_sample(pixels), each) for pixels, each in views])
    if not told and samples.max(initial=0) >> _MOST_CAMERA_BITS:
        return 16
    highest = max(int(_colours(pixels, each).max(initial=0)) for pixels, each in views)
    needed = highest.bit_length()
    if told:
        if needed > told:
            raise InputError(f"holds values up to {highest}, which is more than {told} bits hold")
        return told
    if not highest:
        return None
    if needed > _MOST_CAMERA_BITS or _is_scaled_up(samples):
        return 16
    encoding = views[0][1]
    if (claimed := encoding.claimed_bits) and claimed in BITS[:-1]:
        # PNG's specification has the values scaled up to 16 bits, and cameras often skip that.
        return claimed if needed <= claimed else 16
    # Highlights clip at white, and a dark picture would end just there only by chance.
    if needed in BITS and highest == 2**needed - 1:
        return needed
    if needed > _MOST_BITS_WITH_PROFILE and (encoding.has_profile or encoding.curve is not None):
        return 16
    likely = max(needed + needed % 2, BITS[0])
    raise InputError(
        f"its 16-bit values reach only {highest}; give --bits {likely} (bits={likely} in Python)"
        f" if the camera records {likely} bits, or --bits 16 if the picture is dark"
    )


def _is_scaled_up(samples: np.ndarray) -> bool:
    """Fewer bits that were multiplied to fill 16 leave regular gaps between the values."""
    levels = np.unique(samples)
    return len(levels) > 8 and any(not (levels % step).any() for step in (257, 16))


def _highlight(pixels: np.ndarray, encoding: Encoding) -> float:
    """The light that few pixels exceed, or that of a white surface if it is more."""
    if encoding.curve is None or encoding.curve[-1] <= 1:
        return 1.0
    sample = _colours(_sample(pixels), encoding)
    stored = np.percentile(sample, _HIGHLIGHT_PERCENTILE) if sample.size else 0
    light = np.interp(stored / encoding.white(pixels.dtype), CURVE_POINTS, encoding.curve)
    return max(float(light), 1.0)


def _sample(pixels: np.ndarray) -> np.ndarray:
    return pixels[:: 1 + pixels.shape[0] // 100, :: 1 + pixels.shape[1] // 100]


def _colours(pixels: np.ndarray, encoding: Encoding) -> np.ndarray:
    """The colour values of the pixels that have data, in one row."""
    colours = encoding.bands_of(pixels).colours
    colour = pixels if len(colours) == pixels.shape[2] else pixels[..., colours]
    if encoding.bands or encoding.no_data is not None:
        colour = colour[encoding.has_data(pixels)]
    return colour.reshape(-1)
