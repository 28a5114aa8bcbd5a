"""The pictures of a built set: their names, and how their numbers are stored."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from unhaze.batch.jobs import EYES
from unhaze.core.images import to_uint16
from unhaze.datasets.manifest import File, Sample
from unhaze.fog.options import Weather
from unhaze.fog.result import Fogged
from unhaze.fog.scene import ClearScene
from unhaze.io.images import Output, Picture, read_picture, write_pictures

_FINEST_DISPARITY_SCALE = 256


class SceneFiles:
    """Writes a scene's clear views and geometry at once, and then each of its densities."""

    def __init__(
        self,
        folder: Path,
        name: str,
        clear: Sequence[np.ndarray],
        scene: ClearScene,
        pictures: Sequence[Picture] = (),
    ) -> None:
        """`pictures` lend their metadata."""
        self._folder, self._name, self._scene = folder, name, scene
        self._pictures = dict(zip(EYES, pictures, strict=False))
        nearness = scene.scene_depth.nearness[0]
        scale = 2 ** math.floor(math.log2(65535 / (nearness.max() + 1)))
        scale = min(_FINEST_DISPARITY_SCALE, scale)
        self._encoding = {"scale": scale, "horizon_px": float(scene.scene_depth.horizon_px) + 0.0}
        planes = {"left_disparity": np.rint(nearness * scale).astype(np.uint16)}
        for eye, view, filled in zip(EYES, clear, scene.scene_depth.filled, strict=True):
            planes |= {f"{eye}_clear": view, f"{eye}_filled": filled * np.uint8(255)}
        self._shared = self._write(planes, "")

    def parameters(self, weather: Weather, *, in_metres: bool) -> dict[str, Any]:
        return {
            "beta": weather.beta,
            "airlight": weather.airlight_rgb or self._scene.airlight,
            "linear": weather.linear,
            "in_metres": in_metres,
            "rig": self._scene.rig and asdict(self._scene.rig),
            "disparity": self._encoding,
        }

    def add(self, results: Sequence[Fogged], tag: str) -> dict[str, File]:
        """All the files of one sample."""
        planes = {}
        for eye, result in zip(EYES, results, strict=True):
            planes[f"{eye}_foggy"] = result.image
            planes[f"{eye}_transmittance"] = to_uint16(result.transmission)
        return self._write(planes, tag) | self._shared

    def _write(self, planes: dict[str, np.ndarray], tag: str) -> dict[str, File]:
        """Under Foggy Cityscapes' names: `leftImg8bit_foggy/NAME_leftImg8bit_foggy_beta_B.png`."""
        names, outputs = {}, []
        for role, pixels in planes.items():
            eye, kind = role.split("_")
            folder = f"{eye}Img8bit_{kind}"
            names[role] = Path(folder, f"{self._name}_{folder}{tag}.png")
            like = self._pictures.get(eye) if kind in ("clear", "foggy") else None
            outputs.append(Output(self._folder / names[role], pixels, like))
        write_pictures(outputs)
        return {role: File.of(self._folder, name) for role, name in names.items()}


def read_disparity_px(folder: Path, sample: Sample) -> np.ndarray:
    """The completed disparity of a sample's left view."""
    encoding = sample.parameters["disparity"]
    levels = read_picture(sample.path(folder, "left_disparity")).pixels[..., 0]
    return levels / np.float32(encoding["scale"]) + np.float32(encoding["horizon_px"])
