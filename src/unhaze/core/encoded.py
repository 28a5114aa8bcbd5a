"""Running a dehazing on pictures in any encoding. It sees only plain ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unhaze.core import panorama
from unhaze.core.encoding import Encoding
from unhaze.core.images import for_kernels
from unhaze.core.result import CropDehazer, Maps, Result

# Takes plain views, perhaps a mask, and whether they are a panorama's second run.
PlainDehazer = Callable[[Sequence[np.ndarray], np.ndarray | None, bool], list[Result]]


def dehaze_encoded(
    dehaze: PlainDehazer,
    images: Sequence[np.ndarray],
    encodings: Sequence[Encoding],
    mask: np.ndarray | None,
) -> list[Result]:
    """Each result is in the encoding of its image, which `with_white` has completed."""
    plains = [each.to_plain(image) for image, each in zip(images, encodings, strict=True)]
    results = dehaze(plains, mask, False)
    if all(each.wraps for each in encodings):
        mask = None if mask is None else for_kernels(panorama.turned(mask))
        turned = dehaze(list(map(panorama.turned, plains)), mask, True)
        results = list(map(_joined, results, turned))
    return list(map(_as_stored, results, plains, images, encodings))


def _joined(straight: Result, turned: Result) -> Result:
    if not straight.found_haze:
        return straight
    image, others = panorama.joined(straight.image, turned.image), turned.maps.estimates
    maps = {
        name: panorama.joined(estimate, others.get(name, panorama.turned(estimate)))
        for name, estimate in straight.maps.estimates.items()
    }
    return replace(straight, image=image, maps=Maps(maps, image.shape[:2]), crop_dehazer=None)


def _as_stored(result: Result, plain: np.ndarray, image: np.ndarray, encoding: Encoding) -> Result:
    if plain is image:
        return result
    return replace(
        result,
        image=encoding.from_plain(result.image, plain, image),
        crop_dehazer=result.crop_dehazer and partial(_stored_crop, result.crop_dehazer, encoding),
    )


def _stored_crop(
    dehaze: CropDehazer, encoding: Encoding, crop: np.ndarray, corner: tuple[int, int]
) -> np.ndarray:
    plain = for_kernels(encoding.to_plain(crop))
    return encoding.from_plain(dehaze(plain, corner), plain, crop)
