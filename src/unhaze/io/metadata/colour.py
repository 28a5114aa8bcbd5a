"""The transfer curve that a colour tag or a profile gives. None stands for any like sRGB's."""

import struct
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyvips

from unhaze.core.curves import hlg_to_light, light_to_srgb, pq_to_light, srgb_to_light
from unhaze.core.encoding import CURVE_POINTS
from unhaze.core.errors import InputError

# By their numbers in ITU-T H.273.
_TRANSFERS: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    **dict.fromkeys((1, 2, 4, 5, 6, 7, 11, 12, 13, 14, 15, 17), srgb_to_light),
    8: lambda value: value,
    9: lambda value: 10 ** (2 * (value - 1)),
    10: lambda value: 10 ** (2.5 * (value - 1)),
    16: pq_to_light,
    18: hlg_to_light,
}
# Displays' gammas, from 1.8 to 2.6, lie this near to sRGB, and cameras' own curves differ more.
_LIKE_SRGB = 0.09


def curve_of_cicp(cicp: bytes) -> np.ndarray | None:
    """From the four code points: primaries, transfer, matrix, and whether the range is full."""
    if cicp[1] not in _TRANSFERS:
        raise InputError(f"has transfer curve {cicp[1]} in its cICP tag; convert it to sRGB")
    if cicp[3]:
        return _unless_like_srgb(_TRANSFERS[cicp[1]](CURVE_POINTS))
    return _TRANSFERS[cicp[1]](((CURVE_POINTS * 255 - 16) / 219).clip(0, 1))


def curve_of_gamma(exponent: float) -> np.ndarray | None:
    return _unless_like_srgb(CURVE_POINTS**exponent)


@lru_cache(maxsize=8)
def curve_of_profile(icc: bytes) -> np.ndarray | None:
    """The light of a ramp of greys. Viewers ignore a profile that they cannot use, as this does."""
    if cicp := _profile_tag(icc, b"cicp")[8:12]:
        return curve_of_cicp(cicp[:3].ljust(3, b"\2") + b"\1")
    is_grey = icc[16:20] == b"GRAY"
    levels = np.rint(CURVE_POINTS * 65535).astype(np.uint16)[None, :, None]
    ramp = pyvips.Image.new_from_array(
        levels if is_grey else levels.repeat(3, 2), interpretation="grey16" if is_grey else "rgb16"
    ).copy()
    ramp.set_type(pyvips.GValue.blob_type, "icc-profile-data", icc)
    try:
        light = ramp.icc_import(embedded=True, pcs="xyz").numpy()[0, :, 1].astype(np.float64)
    except pyvips.Error:
        return None
    if not light[-1] > light[0]:
        return None
    return _unless_like_srgb(np.maximum.accumulate((light - light[0]) / (light[-1] - light[0])))


def _profile_tag(icc: bytes, name: bytes) -> bytes:
    """Little CMS, as libvips calls it, would pass over the tag that marks a profile as HDR."""
    table = icc[132 : 132 + 12 * int.from_bytes(icc[128:132], "big")]
    for signature, start, size in struct.iter_unpack(">4sII", table[: len(table) // 12 * 12]):
        if signature == name:
            return icc[start : start + size]
    return b""


def _unless_like_srgb(light: np.ndarray) -> np.ndarray | None:
    return light if np.abs(light_to_srgb(light) - CURVE_POINTS).max() > _LIKE_SRGB else None
