"""The default method: estimate the haze on small views, then remove it at full size."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from unhaze.core.resample import shrink
from unhaze.methods.method import Dehazed
from unhaze.methods.recover import recover
from unhaze.methods.runner import Runner


def dehaze(runner: Runner, views: Sequence[np.ndarray], *, strength: float) -> list[Dehazed]:
    small = np.stack([shrink(view, runner.view_shape[1:]) for view in views])
    partner = np.arange(len(views), dtype=np.int64)[::-1].copy()
    coefficients, transmission, airlights = runner(views=small, partner=partner)
    airlight = airlights[0].ravel().clip(0, 1)
    # The slightest tint would be amplified, and a grey picture must stay exactly grey.
    if np.ptp(small[..., ::4, ::16], axis=1).max() == 0:
        airlight[:] = airlight.mean()

    results = []
    for eye, view in enumerate(views):
        dehaze_crop = partial(recover, frame=view.shape[:2], coefficients=coefficients[eye], airlight=airlight, strength=strength)
        results.append(Dehazed(dehaze_crop(view, (0, 0)), airlight.copy(), transmission[eye, 0], dehaze_crop))
    return results
