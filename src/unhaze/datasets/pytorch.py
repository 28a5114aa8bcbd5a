"""A built set as a PyTorch `Dataset`."""

from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from unhaze.core.errors import InputError
from unhaze.core.images import white_level
from unhaze.datasets.manifest import read_set

_ROLES = [
    f"{eye}_{kind}" for eye in ("left", "right") for kind in ("foggy", "clear", "transmittance")
]


class FoggyPairs(torch.utils.data.Dataset[dict[str, Any]]):
    """Each item holds `left_foggy`, `left_clear`, `left_transmittance` and their `right_` twins,
    as C x H x W float32 in [0, 1], with `airlight`, `beta` and `id`.
    """

    def __init__(self, folder: str | PathLike[str], split: str | None = None) -> None:
        self.folder = Path(folder)
        self.samples = read_set(self.folder, split)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> dict[str, Any]:
        sample = self.samples[index]
        return {role: _tensor(sample.path(self.folder, role)) for role in _ROLES} | {
            "airlight": torch.tensor(sample.parameters["airlight"]),
            "beta": sample.parameters["beta"],
            "id": sample.id,
        }


def _tensor(path: Path) -> torch.Tensor:
    # libvips's threads do not survive the fork that starts a DataLoader's workers.
    stored = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if stored is None:
        raise InputError(f"{path}: is truncated or damaged")
    planes = np.atleast_3d(stored).transpose(2, 0, 1)[::-1]
    return torch.from_numpy(np.ascontiguousarray(planes / np.float32(white_level(stored.dtype))))
