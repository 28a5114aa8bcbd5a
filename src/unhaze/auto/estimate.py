"""Estimating the haze on small views, and handing that to the full-size pass."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from unhaze.auto.denoise import measure_noise
from unhaze.auto.recover import recover
from unhaze.core.resample import shrink
from unhaze.core.result import Maps, Result
from unhaze.core.shipped import shipped_file
from unhaze.geometry.alignment import looks_swapped, row_offset
from unhaze.io.onnx_model import OnnxModel

if TYPE_CHECKING:
    from unhaze.geometry.camera import Camera


@dataclass(frozen=True)
class Estimate:
    planes: np.ndarray  # views x 6 x h x w: the five coefficients, then the transmission
    lights: np.ndarray  # views x 3 x coarse h x w: the airlight to take out at each place
    airlights: np.ndarray  # views x 3: its typical colour, which a matched pair shares
    rows_apart: int = 0  # if not 0, each view was taken alone


Estimator = Callable[[np.ndarray], Estimate]


class Auto:
    def __init__(self, model: OnnxModel) -> None:
        self._model = model

    @cached_property
    def _photo_model(self) -> OnnxModel:
        """The shipped weights have a larger network for single photographs."""
        if self._model.path != shipped_file("auto", ".onnx").absolute():
            return self._model
        return OnnxModel(shipped_file("auto-photo", ".onnx"), self._model.device)

    def __call__(
        self,
        views: Sequence[np.ndarray],
        *,
        strength: float,
        denoise: float = 1.0,
        camera: Camera | None = None,
        steady: Callable[[Estimator, np.ndarray], Estimate] | None = None,
    ) -> list[Result]:
        """With `steady`, a stream's temporal filter decides when the network runs."""
        small = shrink(views, self._model.view_shape[1:])
        small = camera.rectify(small) if camera else small
        found = steady(self.estimate, small) if steady else self.estimate(small, is_still=True)
        grids = [
            camera.unrectify(each) if camera else each for each in (found.planes, found.lights)
        ]
        notices = partial(_notices, small, found.rows_apart, len(views[0]))
        visibility = partial(_visibility_m, small, found, camera)

        if steady or (len(views) == 2 and not found.rows_apart):
            noises = [measure_noise(views[0], denoise)] * len(views)
        else:
            noises = [measure_noise(view, denoise, least_step=1 / 255) for view in views]

        results = []
        for view, own, light, airlight, noise in zip(
            views, *grids, found.airlights, noises, strict=True
        ):
            dehaze_crop = partial(
                recover,
                frame=view.shape[:2],
                coefficients=own[:5],
                airlight=light,
                strength=strength,
                noise=noise,
            )
            clear, found_haze = dehaze_crop(view, (0, 0)), bool(own[5].min() < 1)
            maps = Maps({"transmission": own[5]}, view.shape[:2])
            results.append(
                Result(clear, maps, airlight.copy(), found_haze, dehaze_crop, notices, visibility)
            )
        return results

    def estimate(self, small: np.ndarray, *, is_still: bool = False) -> Estimate:
        if len(small) == 2 and (rows_apart := row_offset(small)):
            eyes = (self.estimate(view[None], is_still=is_still) for view in small)
            planes, lights, airlights = zip(
                *((e.planes, e.lights, e.airlights) for e in eyes), strict=True
            )
            return Estimate(np.vstack(planes), np.vstack(lights), np.vstack(airlights), rows_apart)
        gains = _balance(small)
        if is_tinted := (gains != 1).any():
            small = (small * gains[..., None, None]).clip(0, 1)
        partner = np.arange(len(small), dtype=np.int64)[::-1].copy()
        model = self._photo_model if is_still and len(small) == 1 else self._model
        planes, lights, airlights = model(
            **dict(zip(model.input_names, (small, partner), strict=False))
        )
        airlights = airlights[[0] * len(small), :, 0, 0].clip(0, 1)
        # The slightest tint would be amplified, and a grey picture must stay exactly grey.
        if np.ptp(small[..., ::4, ::16], axis=1).max() == 0:
            for colours in (airlights, lights):
                colours[:] = colours.mean(1, keepdims=True)
        if is_tinted:
            # Back from the balanced colours to each camera's own.
            planes[:, 1:4] *= gains[..., None, None]
            lights /= gains[..., None, None]
        return Estimate(planes, lights, airlights)


def _notices(small: np.ndarray, rows_apart: int, height: int) -> tuple[str, ...]:
    if rows_apart:
        pixels = abs(rows_apart) * height / small.shape[2]
        cause = f"the views are about {pixels:.0f} pixels out of line, or share too little"
        return (f"{cause}, so each was dehazed alone",)
    if len(small) == 2 and looks_swapped(small):
        return ("left and right look swapped",)
    return ()


def _visibility_m(small: np.ndarray, found: Estimate, camera: Camera | None) -> float | None:
    if camera is None or found.rows_apart or looks_swapped(small):
        return None
    from unhaze.auto.visibility import visibility_m

    return visibility_m(small, found.planes[0, 5], camera.rig)


def _balance(small: np.ndarray) -> np.ndarray:
    """Views x 3 gains that bring two cameras to one white balance.

    They record the one airlight in slightly different colours, which dehazing would amplify.
    """
    blocks = np.log(small[..., ::8, :].reshape(len(small), 3, -1, 64).sum(3) + 1)
    ratios = blocks[-1] - blocks[0]
    tint = np.median(ratios - ratios.mean(0), axis=1)
    # A smaller tint than this comes from what each eye sees, not from its camera.
    tint *= np.interp(np.abs(tint).max(), [0.012, 0.024], [0, 1])
    # Of the whites between the two, the network does best with that in which the haze is greyest.
    colours = blocks.mean(0)
    darkest = colours.min(0)
    cast = colours[:, darkest >= np.sort(darkest)[-len(darkest) // 10]].mean(1)
    towards = np.clip(-(cast - cast.mean()) @ tint / (tint @ tint + 1e-12), -0.5, 0.5)
    return np.exp(np.stack([tint * (towards + 0.5), tint * (towards - 0.5)])[: len(small)])
