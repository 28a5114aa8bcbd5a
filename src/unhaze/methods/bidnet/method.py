"""BidNet, run at full size as published."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.result import Method, Result
from unhaze.io.onnx_model import OnnxModel
from unhaze.methods.adapter import Photo, Restored, blend

SIDE_MULTIPLE, MOST_SIDE = 16, 4096


def from_model(model: OnnxModel) -> Method:
    return partial(_dehaze, model)


def _dehaze(model: OnnxModel, views: Sequence[np.ndarray], *, strength: float) -> list[Result]:
    height, width = views[0].shape[:2]
    if max(height, width) > MOST_SIDE:
        raise InputError(f"bidnet takes at most {MOST_SIDE} a side, not {width}x{height}; use auto")
    # A single image is its own other eye.
    pair = np.stack([Photo(view).planes for view in (views[0], views[-1])])
    padding = [(0, 0), (0, 0), (0, -height % SIDE_MULTIPLE), (0, -width % SIDE_MULTIPLE)]
    clear, transmission, airlight = model(views=np.pad(pair, padding, mode="edge"))
    clear, transmission = clear[..., :height, :width], transmission[:, 0, :height, :width]
    return [
        blend(view, Restored(planes, plane, light.ravel().clip(0, 1).repeat(3)), strength)
        for view, planes, plane, light in zip(views, clear, transmission, airlight, strict=False)
    ]
