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
    gains = _balance(small)
    if (gains != 1).any():
        small = (small * gains[..., None, None]).clip(0, 1)
    partner = np.arange(len(views), dtype=np.int64)[::-1].copy()
    coefficients, transmission, airlights = runner(views=small, partner=partner)
    airlight = airlights[0].ravel().clip(0, 1)
    # The slightest tint would be amplified, and a grey picture must stay exactly grey.
    if np.ptp(small[..., ::4, ::16], axis=1).max() == 0:
        airlight[:] = airlight.mean()

    results = []
    for eye, view in enumerate(views):
        # Back from the balanced colours to this camera's own.
        coefficients[eye, 1:4] *= gains[eye, :, None, None]
        dehaze_crop = partial(
            recover,
            frame=view.shape[:2],
            coefficients=coefficients[eye],
            airlight=airlight / gains[eye],
            strength=strength,
        )
        clear, plane = dehaze_crop(view, (0, 0)), transmission[eye, 0]
        results.append(Dehazed(clear, airlight.copy(), plane, dehaze_crop, bool(plane.min() < 1)))
    return results


def _balance(small: np.ndarray) -> np.ndarray:
    """Views x 3 gains that bring two cameras to one white balance.

    They record the one airlight in slightly different colours, which dehazing would amplify.
    """
    blocks = np.log(small[..., ::8, :].reshape(len(small), 3, -1, 64).sum(3) + 1)
    ratios = blocks[-1] - blocks[0]
    tint = np.median(ratios - ratios.mean(0), axis=1)
    # A smaller tint than this comes from what each eye sees, not from its camera.
    tint *= np.interp(np.abs(tint).max(), [0.012, 0.024], [0, 1])
    return np.exp(np.stack([tint, -tint])[: len(small)] / 2)
