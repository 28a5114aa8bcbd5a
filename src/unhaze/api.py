"""Dehazing arrays: the public functions."""

from collections.abc import Sequence

import numpy as np

from unhaze.core.images import check_image
from unhaze.core.result import Result
from unhaze.core.rig import Rig
from unhaze.options import Options


def dehaze(
    image: np.ndarray,
    method: str = "auto",
    strength: float = 1.0,
    *,
    look: str | None = None,
    luminance_only: bool = False,
    mask: np.ndarray | None = None,
    device: str = "cpu",
    bits: int | None = None,
    denoise: float = 1.0,
) -> Result:
    """Take the haze out of one image, which is left unchanged.

    Args:
        image: H x W (grey) or H x W x C (grey, grey and alpha, RGB or RGBA), as uint8, uint16,
            or float in [0, 1].
        method: A name from `unhaze methods`, `NAME=FILE` to give its weights, `MODEL.onnx`, or
            `package.module:function`, which is imported.
        strength: From 0, which returns identical pixels, to 2. Above 1, a second pass takes out
            more, also from a picture in which the method finds no haze.
        look: "physical" only removes the haze, which darkens. "natural" then sets
            exposure again, and for one image white and local contrast. "bright" also keeps any
            result within half a stop of the input.
            The default is "natural" for `auto`, and "physical" for the others.
        luminance_only: Keep each pixel's hue and saturation.
        mask: A grey or boolean image of the same size. Black pixels are left as they are.
        device: Where a network runs: "cpu" or "cuda".
        bits: How many bits a uint16 image uses, such as 12 if white is 4095. It is needed only
            if the values could also be those of a dark 16-bit image.
        denoise: From 0 to 2: how much of the measured noise `auto` keeps from being amplified.

    Raises:
        InputError: The image or an option cannot be used. The message says why.
    """
    if mask is not None:
        mask = np.asarray(mask)
        mask = mask.astype(np.float32) if mask.dtype == bool else mask
        check_image(mask, "mask")
    options = Options(
        method, strength, look, luminance_only, device=device, denoise=denoise, bits=bits
    )
    return _dehaze([image], ["image"], options, mask)[0]


def dehaze_pair(
    left_image: np.ndarray,
    right_image: np.ndarray,
    method: str = "auto",
    strength: float = 1.0,
    *,
    look: str | None = None,
    luminance_only: bool = False,
    rig: Rig | None = None,
    device: str = "cpu",
    bits: int | None = None,
    denoise: float = 1.0,
) -> tuple[Result, Result]:
    """Take the haze out of a stereo pair, with one airlight and one density for both views.

    The views have one size, and rows that line up to a pixel or two; otherwise each is dehazed
    alone. With a `rig`, they may be raw, and the results carry `visibility_m`.
    The other arguments and errors are those of `dehaze`.
    """
    options = Options(method, strength, look, luminance_only, rig, device, denoise, bits=bits)
    left, right = _dehaze([left_image, right_image], ["left image", "right image"], options)
    return left, right


def _dehaze(
    images: Sequence[np.ndarray],
    names: Sequence[str],
    options: Options,
    mask: np.ndarray | None = None,
) -> list[Result]:
    # Imported here because it loads Numba, which `import unhaze` should not wait for.
    from unhaze.dehazer import Dehazer

    return Dehazer(options)(images, names, mask)
