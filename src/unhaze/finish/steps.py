"""Choosing the finish for a method's results, and applying it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unhaze.core.images import for_kernels
from unhaze.core.result import CropDehazer, Result
from unhaze.finish import contrast, kernels
from unhaze.finish.exposure import find_lifts
from unhaze.options import Options

# Takes a view or a crop of it, its result so far, and its corner. It may work in place.
Step = Callable[[np.ndarray, np.ndarray, tuple[int, int]], np.ndarray]


def finish(
    views: Sequence[np.ndarray],
    results: Sequence[Result],
    options: Options,
    look: str,
    *,
    is_photo: bool,
    ease: Callable[[np.ndarray], np.ndarray] | None = None,
) -> list[Result]:
    """The left view sets the curves of both, so that the eyes still match. `ease` steadies them."""
    done = list(results)

    def apply(eye: int, step: Step) -> None:
        first = done[eye].crop_dehazer
        image = step(views[eye], done[eye].image, (0, 0))
        done[eye] = replace(
            done[eye], image=image, crop_dehazer=first and partial(_crop, first, step)
        )

    eyes = range(len(views))
    if (amount := options.strength - 1) > 0:
        for eye in eyes:
            more = contrast.second_pass(for_kernels(done[eye].image), amount, options.denoise)
            apply(eye, partial(_recover, more))
            done[eye] = replace(done[eye], found_haze=True)
    if look != "physical":
        is_single = len(views) == 1
        lifts = find_lifts(views[0], done[0].image, is_single=is_single, is_bright=look == "bright")
        lifts = ease(lifts) if ease else lifts
        where = None
        if is_photo and done[0].found_haze:
            # Measured before the curves, which would count as a change everywhere.
            where = contrast.dehazed_detail(views[0], done[0].image)
        if np.abs(lifts - 1).max() > 1e-3:
            for eye in eyes:
                apply(eye, partial(_lift, lifts))
        if where is not None:
            more = contrast.local_contrast(
                for_kernels(done[0].image), where, lifts.max(), options.denoise
            )
            apply(0, partial(_recover, more))
    if options.luminance_only:
        for eye in eyes:
            apply(eye, _keep_colour)
    return done


def _recover(
    recover: CropDehazer, _: np.ndarray, clear: np.ndarray, corner: tuple[int, int]
) -> np.ndarray:
    return recover(for_kernels(clear), corner)


def _lift(lifts: np.ndarray, _: np.ndarray, clear: np.ndarray, __: object) -> np.ndarray:
    kernels.lift_channels(clear, lifts)
    return clear


def _keep_colour(hazy: np.ndarray, clear: np.ndarray, _: object) -> np.ndarray:
    kernels.keep_colour(hazy, clear)
    return clear


def _crop(first: CropDehazer, step: Step, crop: np.ndarray, corner: tuple[int, int]) -> np.ndarray:
    return step(crop, first(crop, corner), corner)
