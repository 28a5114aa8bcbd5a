"""Rendering one frame of a film, from an order that its manifest lines repeat in full."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from unhaze.core.bars import bar_depths
from unhaze.core.errors import InputError
from unhaze.datasets.files import SceneFiles
from unhaze.datasets.films.candidates import check_id
from unhaze.datasets.films.sources import PairSource
from unhaze.datasets.manifest import Sample
from unhaze.fog.options import Relative, Weather
from unhaze.fog.relative import relative_scene
from unhaze.fog.scene import RENDERER_VERSION
from unhaze.geometry.flow import Flow, reduced_flow
from unhaze.geometry.scene_depth import depth_from_flow
from unhaze.io.packing import Packing


@dataclass(frozen=True)
class Place:
    """Where a pair lies in its source."""

    packing: Packing | None
    pts: int
    box: list[int]  # top, bottom, left and right, inside the bars
    swapped: bool = False  # two pictures whose right eye comes first

    @property
    def arrangement(self) -> str:
        return f"{self.packing}{' swapped' * self.swapped}"

    def eyes(self, source: PairSource) -> list[np.ndarray]:
        return source.eyes(self.packing, self.pts)[:: -1 if self.swapped else 1]

    def as_record(self) -> dict[str, Any]:
        """`swapped` is written only where it is true."""
        return {name: v for name, v in asdict(self).items() if name != "swapped" or v}

    def crop(self, eyes: Sequence[np.ndarray]) -> list[np.ndarray]:
        top, bottom, left, right = self.box
        return [np.ascontiguousarray(eye[top:bottom, left:right]) for eye in eyes]


@dataclass(frozen=True)
class Order:
    scene: str
    shot: str
    place: Place
    law: Relative
    betas: list[float]
    seed: int

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Order":
        """From the manifest lines of one scene."""
        first, stored = samples[0], samples[0].parameters
        check_id(first.scene)
        packing, (top, bottom, left, right) = stored["place"]["packing"], stored["place"]["box"]
        box = [int(top), int(bottom), int(left), int(right)]
        pts, swapped = int(stored["place"]["pts"]), bool(stored["place"].get("swapped"))
        place = Place(packing and Packing(**packing), pts, box, swapped)
        law = Relative(*(stored[field.name] for field in fields(Relative)))
        betas = [float(sample.parameters["beta"]) for sample in samples]
        return cls(first.scene, stored["shot"], place, law, betas, first.seed)

    def render(self, source: PairSource, folder: Path) -> list[Sample]:
        """The split is left for the caller to fill in."""
        eyes = self.place.crop(self.place.eyes(source))
        scene = relative_scene(eyes, depth_from_flow(eyes, flow_of(eyes, source)), self.law)
        written = SceneFiles(folder, self.scene, eyes, scene)
        samples = []
        for number, beta in enumerate(self.betas):
            weather = Weather(beta=beta)
            parameters = written.parameters(weather, in_metres=False) | asdict(self.law)
            parameters |= {"shot": self.shot, "place": self.place.as_record()}
            files = written.add(scene.fog(weather), f"_{number}")
            identity = f"{self.scene}_{number}", self.scene, "", self.seed, RENDERER_VERSION
            samples.append(Sample(*identity, parameters, source.files, files))
        return samples


def flow_of(eyes: Sequence[np.ndarray], source: PairSource) -> Flow:
    flow = reduced_flow(eyes) if eyes[0].size else None
    if flow is None:
        raise InputError(f"{source.paths[0]}: is too small or too narrow to match")
    return flow


def inside_bars(eyes: Sequence[np.ndarray]) -> list[int]:
    """Top, bottom, left and right of the picture, clear of either eye's bars and soft edges."""
    depths = np.max([bar_depths(eye) for eye in eyes], 0)
    top, bottom, left, right = (depths + 2 * (depths > 0)).tolist()
    return [top, eyes[0].shape[0] - bottom, left, eyes[0].shape[1] - right]
