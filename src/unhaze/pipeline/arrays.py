"""Dehazing arrays: the public functions, and the checks that stand before every method."""

from collections.abc import Sequence

import numpy as np

from unhaze.core.images import check_image, check_same_size, for_kernels, shaped_like
from unhaze.methods.loading import choose
from unhaze.pipeline.options import LOOKS, Options
from unhaze.pipeline.result import Result


def dehaze(
    image: np.ndarray,
    method: str = "auto",
    strength: float = 1.0,
    *,
    look: str | None = None,
    luminance_only: bool = False,
    mask: np.ndarray | None = None,
) -> Result:
    """Take the haze out of one image, which is left unchanged.

    Args:
        image: H x W (grey) or H x W x C (grey, grey and alpha, RGB or RGBA), as uint8, uint16,
            or float in [0, 1].
        method: A name from `unhaze methods`, `NAME=FILE` to give its weights, `MODEL.onnx`, or
            `package.module:function`, which is imported.
        strength: From 0, which returns identical pixels, to 1.
        look: "physical" only removes the haze, which darkens. "natural" then brightens a result
            that would be gloomy. "bright" keeps any result within half a stop of the input.
            The default is "natural" for `auto`, and "physical" for the others.
        luminance_only: Keep each pixel's hue and saturation.
        mask: A grey or boolean image of the same size. Black pixels are left as they are.

    Raises:
        InputError: The image or an option cannot be used. The message says why.
    """
    if mask is not None:
        mask = np.asarray(mask)
        mask = mask.astype(np.float32) if mask.dtype == bool else mask
        check_image(mask, "mask")
    options = Options(method, strength, look, luminance_only)
    return dehaze_views([image], ["image"], options, mask)[0]


def dehaze_pair(
    left_image: np.ndarray,
    right_image: np.ndarray,
    method: str = "auto",
    strength: float = 1.0,
    *,
    look: str | None = None,
    luminance_only: bool = False,
) -> tuple[Result, Result]:
    """Take the haze out of a stereo pair, with one airlight and one density for both views.

    The views have one size, and rows that line up to a pixel or two. No calibration is needed.
    The arguments and errors are those of `dehaze`.
    """
    options = Options(method, strength, look, luminance_only)
    left, right = dehaze_views([left_image, right_image], ["left image", "right image"], options)
    return left, right


def dehaze_views(
    images: Sequence[np.ndarray],
    names: Sequence[str],
    options: Options,
    mask: np.ndarray | None = None,
) -> list[Result]:
    """Dehaze one view, or a left and a right. Errors call them by `names`."""
    # Imported here because it loads Numba, which `import unhaze` should not wait for.
    from unhaze.pipeline.finish import Finish, lift_to_keep_brightness

    for image, name in zip(images, names, strict=True):
        check_image(image, name)
    check_same_size(images[0], images[-1], " and ".join(names))
    if mask is not None:
        check_same_size(images[0], mask, f"{names[0]} and the mask")
        mask = for_kernels(mask)

    views = [for_kernels(image) for image in images]
    choice = choose(options.method)
    dehazed = choice.load()(views, strength=float(options.strength))
    # The left view sets the brightness of both, so that the eyes still match.
    enough = LOOKS[options.look or choice.look][len(views) - 1]
    finish = Finish(
        lift_to_keep_brightness(views[0], dehazed[0].pixels, enough=enough), options.luminance_only
    )
    for view, result in zip(views, dehazed, strict=True):
        finish.apply(view, result.pixels, mask)
    return [
        Result(
            shaped_like(result.pixels, image) if options.strength else image.copy(),
            result,
            finish,
        )
        for result, image in zip(dehazed, images, strict=True)
    ]
