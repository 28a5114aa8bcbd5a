"""BidNet, run at full size as published."""

from collections.abc import Sequence

import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.images import colour_channels, white_level
from unhaze.core.resample import shrink
from unhaze.methods.method import Dehazed
from unhaze.methods.runner import Runner

SIDE_MULTIPLE = 16
MOST_PIXELS, MOST_SIDE = 4_200_000, 4096


def dehaze(runner: Runner, views: Sequence[np.ndarray], *, strength: float) -> list[Dehazed]:
    height, width = views[0].shape[:2]
    if height * width > MOST_PIXELS or max(height, width) > MOST_SIDE:
        raise InputError(
            f"bidnet takes at most {MOST_PIXELS / 1e6:g} megapixels and {MOST_SIDE} a side,"
            f" not {width}x{height}; use auto"
        )
    # A single image is its own other eye.
    pair = np.stack([shrink(view, (height, width)) for view in (views[0], views[-1])])
    padding = [(0, 0), (0, 0), (0, -height % SIDE_MULTIPLE), (0, -width % SIDE_MULTIPLE)]
    clear, transmission, airlight = runner(views=np.pad(pair, padding, mode="edge"))
    return [
        Dehazed(
            _blend(view, clear[eye, :, :height, :width].transpose(1, 2, 0), strength),
            airlight[eye].ravel().clip(0, 1).repeat(3),
            transmission[eye, 0, :height, :width],
        )
        for eye, view in enumerate(views)
    ]


def _blend(view: np.ndarray, clear: np.ndarray, strength: float) -> np.ndarray:
    colours = colour_channels(view.shape[2])
    clear = (clear if colours == 3 else clear.mean(2, keepdims=True)).clip(0, 1) * white_level(
        view.dtype
    )
    blended = (1 - strength) * view[..., :colours] + strength * clear
    pixels = view.copy()
    pixels[..., :colours] = blended if view.dtype.kind == "f" else blended.round()
    return pixels
