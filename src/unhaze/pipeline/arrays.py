"""Dehazing arrays: the public functions, and the checks that stand before every method."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real

import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.images import check_image, check_same_size, with_channel_axis
from unhaze.methods.method import Result
from unhaze.methods.table import load_method


def dehaze(image: np.ndarray, method: str = "auto", strength: float = 1.0) -> Result:
    """Take the haze out of one image, which is left unchanged.

    Args:
        image: H x W (grey) or H x W x C (grey, grey and alpha, RGB or RGBA), as uint8, uint16,
            or float in [0, 1].
        method: A name from `unhaze methods`, or `NAME=FILE` for your own exported model.
        strength: From 0, which returns identical pixels, to 1.

    Raises:
        InputError: The image or an option cannot be used. The message says why.
    """
    return dehaze_views({"image": image}, method, strength)[0]


def dehaze_pair(left_image: np.ndarray, right_image: np.ndarray, method: str = "auto", strength: float = 1.0) -> tuple[Result, Result]:
    """Take the haze out of a stereo pair, with one airlight and one density for both views.

    The views have one size, and rows that line up to a pixel or two. No calibration is needed.
    The arguments and errors are those of `dehaze`.
    """
    left, right = dehaze_views({"left image": left_image, "right image": right_image}, method, strength)
    return left, right


def check_strength(strength: float) -> None:
    if not isinstance(strength, Real) or not 0 <= strength <= 1:
        raise InputError(f"strength must be from 0 to 1, not {strength!r}")


def dehaze_views(views: Mapping[str, np.ndarray], method: str, strength: float) -> list[Result]:
    """Dehaze one view, or a left and a right. The keys name them in errors."""
    check_strength(strength)
    for name, view in views.items():
        check_image(view, name)
    images = list(views.values())
    check_same_size(images[0], images[-1], " and ".join(views))
    results = load_method(method)([_for_kernels(image) for image in images], strength=float(strength))
    return [
        replace(result, image=result.image.reshape(image.shape).astype(image.dtype, copy=False) if strength else image.copy())
        for result, image in zip(results, images, strict=True)
    ]


def _for_kernels(image: np.ndarray) -> np.ndarray:
    """Contiguous, native and read-only, so that each dtype needs to be compiled only once."""
    dtype = np.float32 if image.dtype.kind == "f" else image.dtype.newbyteorder("=")
    pixels = np.require(with_channel_axis(image), dtype, ["C", "A", "E"]).view()
    pixels.flags.writeable = False
    return pixels
