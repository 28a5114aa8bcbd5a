"""Adding fog to arrays: the public function."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from unhaze.core.encoding import Encoding
from unhaze.core.errors import InputError, prefix_errors
from unhaze.core.images import check_image, check_same_size
from unhaze.core.rig import Rig, check_rig
from unhaze.core.white import with_white
from unhaze.fog.options import Weather
from unhaze.fog.result import Fogged


@overload
def add_fog(image: np.ndarray, right_image: None = None, **options: Any) -> Fogged: ...
@overload
def add_fog(
    image: np.ndarray, right_image: np.ndarray, **options: Any
) -> tuple[Fogged, Fogged]: ...
def add_fog(  # type: ignore[misc]
    image: np.ndarray,
    right_image: np.ndarray | None = None,
    *,
    disparity_px: np.ndarray | None = None,
    depth_m: np.ndarray | None = None,
    rig: Rig | None = None,
    beta: float | None = None,
    visibility_m: float | None = None,
    amount: float | None = None,
    airlight: float | Sequence[float] | None = None,
    kind: str = "plain",
    linear: bool = False,
    exact: bool = False,
    sky: bool = True,
    preset: str | None = None,
    seed: int = 0,
    blur_px: float | None = None,
    bits: int | None = None,
) -> Fogged | tuple[Fogged, Fogged]:
    """Put fog into an image, or into a pair, which gives a left and a right result.

    Args:
        image, right_image: As `dehaze` takes them. A pair with no map is matched.
        disparity_px: H x W, of the left view. NaN and infinity are unknown.
        depth_m: H x W, along the optical axis; with no `rig`, along each ray. NaN and 0 are
            unknown, and infinity is sky.
        rig: Turns disparity into metres.
        beta: The density, a metre.
        visibility_m: Or the distance at which 5% of the contrast is left.
        amount: Or the share of the light that is lost at the scene's median distance. It needs
            no metres. The default is 0.5.
        airlight: A grey level, or red, green and blue, in [0, 1]. The default is 0.85.
        kind: "plain" fog; "camera", which adds a sensor's noise; "aerial", which turns far things
            blue under an unchanged sky; "dust"; or "night", in which the picture's lamps glow.
            All but the first are blended in linear light.
        linear: Blend the light that sRGB values stand for, rather than the values.
        exact: The map is ground truth, so neither check nor filter it.
        sky: Look for sky. Turn it off indoors, where a blank white wall may pass for one.
        preset: "bidnet" makes the default a beta of 0.01, and an airlight drawn from `seed`.
            "lsfd" takes depth from 0 to 1; the default is a beta from 1 to 2.5, drawn from `seed`,
            and the image's brightest red, green and blue as the airlight.
        blur_px: For "lsfd", the blur at the far end. The default is 1.5.
        bits: As for `dehaze`.

    Raises:
        InputError: An array or an option cannot be used. The message says why.
    """
    # Imported here because it loads OpenCV and Numba, which `import unhaze` should not wait for.
    from unhaze.fog.depth import Depth, make_scene

    weather = Weather(beta, visibility_m, amount, airlight, linear, kind=kind).with_preset(
        preset, blur_px, seed
    )
    check_rig(rig)
    weather.check_scale(is_metric=rig is not None or depth_m is not None)
    images = [image] if right_image is None else [image, right_image]
    for view, name in zip(images, ("image", "right image"), strict=False):
        check_image(view, name)
    check_same_size(image, images[-1], "image and right image")
    maps = _as_map(disparity_px, image, "disparity_px"), _as_map(depth_m, image, "depth_m")
    with prefix_errors("image"):
        encodings = with_white(images, [Encoding()] * len(images), bits)
    plains = [encoding.to_plain(view) for encoding, view in zip(encodings, images, strict=True)]
    fogged = make_scene(plains, Depth(*maps, rig, exact, sky), weather.relative).fog(weather)
    results = [
        replace(each, image=encoding.from_plain(each.image, plain, view))
        for each, encoding, plain, view in zip(fogged, encodings, plains, images, strict=True)
    ]
    return results[0] if right_image is None else (results[0], results[1])


def _as_map(values: np.ndarray | None, image: np.ndarray, name: str) -> np.ndarray | None:
    if values is None:
        return None
    values = np.asarray(values)
    if values.ndim != 2 or values.dtype.kind not in "uif":
        raise InputError(f"{name}: expected numbers, height x width")
    check_same_size(image, values, f"image and {name}")
    return values.astype(np.float32, copy=False)
