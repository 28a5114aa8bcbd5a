"""The default method: estimate the haze on small views, then remove it at full size."""

from collections.abc import Sequence

import numpy as np

from unhaze.core.images import colour_channels
from unhaze.core.resample import shrink
from unhaze.methods.method import Result
from unhaze.methods.recover import recover
from unhaze.methods.runner import Runner


def dehaze(runner: Runner, views: Sequence[np.ndarray], *, strength: float) -> list[Result]:
    small = np.stack([shrink(view, runner.view_shape[1:]) for view in views])
    partner = np.arange(len(views), dtype=np.int64)[::-1].copy()
    coefficients, transmission, airlights = runner(views=small, partner=partner)
    airlight = airlights[0].ravel().clip(0, 1)
    if all(colour_channels(view.shape[2]) == 1 for view in views):
        airlight[:] = airlight.mean()
    return [
        Result(recover(view, coefficients[eye], airlight, strength=strength), airlight.copy(), transmission[eye, 0])
        for eye, view in enumerate(views)
    ]
