"""Training a network from image to image, on hazy and clear pictures that are read as needed."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.benchmark.data import FOR_TRAINING, Case, find_sets
from unhaze.benchmark.protocol import ScoringProtocol
from unhaze.core.parallel import available_cores, in_order
from unhaze.io.records import read_records, write_records
from unhaze.methods.weights import build_network
from unhaze.training.recipe import Recipe, RunFolder
from unhaze.training.tasks import psnr_of, split

VERSION = 1


@dataclass(frozen=True)
class Example:
    name: str  # of its scene, which is held out or trained on as a whole
    hazy: str
    clear: str


class Pictures(NamedTuple):
    hazy: Tensor
    target: Tensor


def find_examples(folders: Sequence[Path], report: Callable[[str], None]) -> list[Example]:
    return [
        Example(f"{data.name}/{case.scene}", str(hazy.resolve()), str(clear.resolve()))
        for data in find_sets(folders, FOR_TRAINING, report)
        for case in data.cases
        for hazy, clear in zip(case.hazy, case.clear, strict=True)
    ]


def read_examples(path: Path) -> list[Example]:
    def parse(record: dict) -> Example:
        return Example(*(str(record[field]) for field in ("name", "hazy", "clear")))

    return read_records(path, VERSION, "example", parse)


def write_examples(path: Path, examples: Sequence[Example]) -> None:
    write_records(path, VERSION, map(asdict, examples))


class ExampleTask:
    can_replay = False

    def __init__(self, recipe: Recipe, run: RunFolder, device: torch.device) -> None:
        self.network = build_network(recipe.network).to(device)
        self._examples = split(read_examples(run.examples), lambda example: example.name)
        self._side_px, self._device = recipe.crop_px, device

    def draw(self, count: int, *, held_out: bool = False) -> Pictures:
        examples = self._examples[held_out]

        def crop(draws: list[float]) -> Tensor:
            choice, down, across, mirror = draws
            example = examples[int(choice * len(examples))]
            read = ScoringProtocol().read(
                Case("", "", None, (Path(example.hazy),), (Path(example.clear),))
            )
            (height, width, _), side = read.hazy[0].shape, self._side_px
            top, left = (
                int(down * max(height - side + 1, 0)),
                int(across * max(width - side + 1, 0)),
            )
            both = np.stack(
                [p[0][top : top + side, left : left + side] for p in (read.hazy, read.clear)]
            )
            padding = [(0, 0), (0, side - both.shape[1]), (0, side - both.shape[2]), (0, 0)]
            planes = torch.from_numpy(np.pad(both, padding, "symmetric")).permute(0, 3, 1, 2)
            return planes.flip(3) if mirror < 0.5 else planes

        crops = in_order(crop, torch.rand(count, 4).tolist(), available_cores())
        return Pictures(*torch.stack(list(crops), 1).to(self._device) / 255)

    def loss(self, batch: Pictures) -> Tensor:
        return F.l1_loss(self.network(batch.hazy), batch.target)

    def score(self, batch: Pictures) -> Tensor:
        return psnr_of(self.network(batch.hazy), batch.target, torch.ones_like(batch.target[:, :1]))
