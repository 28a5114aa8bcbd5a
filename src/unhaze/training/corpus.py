"""The corpus file: clear scenes and their disparity, packed small enough to carry.

It is a safetensors file of LZMA-compressed block coefficients. Its header lists the scenes.
"""

import json
import lzma
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from unhaze.core.errors import InputError
from unhaze.core.images import PIXEL_LIMIT
from unhaze.fog.synthetic.jpeg import BlockTransform
from unhaze.io.tensors import interpreting, read_tensors, write_tensors

KIND, VERSION = "corpus", 1
# The disparity's square root is stored, on this many levels: fog needs the far end to be exact.
_DISPARITY_LEVELS = 600
_FINEST_STEP, _COARSEST_STEP = 5.0, 40.0
_transform = BlockTransform()


class UnitRig(NamedTuple):
    """A rig whose pixels are shares of the frame's width. The defaults are a car's."""

    focal: float = 0.58
    baseline_m: float = 0.54
    offset: float = 0.0


@dataclass(frozen=True)
class CorpusScene:
    """One or two clear views, with sides that are multiples of 16."""

    name: str
    views: np.ndarray  # V x 3 x H x W uint8
    # V x H x W. For a pair, a share of the width; for a photograph, nearness in [0, 1].
    disparity: np.ndarray
    rig: UnitRig | None = None


def write_corpus(
    scenes: Sequence[CorpusScene], path: Path, *, most_bytes: int, fingerprint: str = ""
) -> None:
    """Pack `scenes` as finely as `most_bytes` allows."""
    budget = most_bytes - sum(400 + len(json.dumps(scene.name)) for scene in scenes)
    step = _FINEST_STEP
    # A sample finds the step quickly; the whole corpus then confirms it.
    for stride in (1 + len(scenes) // 60, 1):
        while True:
            with ThreadPoolExecutor() as pool:
                blobs = list(pool.map(_pack, scenes[::stride], [step] * len(scenes)))
            excess = sum(map(len, blobs)) * len(scenes) / len(blobs) / max(budget, 1)
            if excess <= 1:
                break
            step *= min(excess, 2) ** 1.2 * 1.01
            if step > _COARSEST_STEP:
                raise InputError(
                    f"{len(scenes)} scenes do not fit in {most_bytes / 1e6:g} MB;"
                    " raise corpus_megabytes in the recipe"
                )
    index = [
        {
            "name": scene.name,
            "shape": scene.views.shape,
            "range": [float(scene.disparity.min()), float(scene.disparity.max())],
        }
        | ({"rig": scene.rig} if scene.rig else {})
        for scene in scenes
    ]
    tensors = {
        str(i): torch.frombuffer(bytearray(blob), dtype=torch.uint8) for i, blob in enumerate(blobs)
    }
    write_tensors(
        path, tensors, KIND, VERSION, {"step": step, "scenes": index, "fingerprint": fingerprint}
    )


def read_fingerprint(path: Path) -> str:
    """What the writer noted of the pictures and settings that it packed."""
    return read_tensors(path, KIND, VERSION)[1].get("fingerprint", "")


def read_corpus(path: Path) -> list[CorpusScene]:
    tensors, header = read_tensors(path, KIND, VERSION)

    def unpack(number: int) -> CorpusScene:
        entry = header["scenes"][number]
        count, _, height, width = entry["shape"]
        blob = tensors[str(number)].numpy().tobytes()
        numbers = _expand(blob, count * 4 * height * width) * header["step"]
        colour, depth = numbers.view(count, 4, 64, height // 8, width // 8).split([3, 1], 1)
        views = _transform.inverse(colour).round().clamp(0, 255).byte()
        root = (
            _transform.to_planes(depth[:, 0] * _transform.coarseness[0]) / _DISPARITY_LEVELS
        ).clamp(0, 1)
        low, high = entry["range"]
        disparity = (low + (high - low) * root**2).half().numpy()
        rig = UnitRig(*entry["rig"]) if "rig" in entry else None
        return CorpusScene(entry["name"], views.numpy(), disparity, rig)

    with interpreting(path, KIND), ThreadPoolExecutor(4) as pool:
        return list(pool.map(unpack, range(len(header["scenes"]))))


def _pack(scene: CorpusScene, step: float) -> bytes:
    disparity = torch.from_numpy(scene.disparity).float()
    root = ((disparity - disparity.min()) / (disparity.max() - disparity.min() + 1e-9)).sqrt()
    depth = _transform.of_planes(root * _DISPARITY_LEVELS) / _transform.coarseness[0]
    numbers = (
        torch.cat([_transform(torch.from_numpy(scene.views).float()), depth[:, None]], 1) / step
    )
    # Rounding a little towards zero saves more bytes than it adds error.
    whole = (numbers + 0.4 * numbers.sign()).trunc().numpy().astype(np.int16)
    folded = ((whole << 1) ^ (whole >> 15)).astype("<u2")
    return lzma.compress(folded.reshape(-1, 1).view(np.uint8).T.tobytes(), preset=4)


def _expand(blob: bytes, count: int) -> Tensor:
    stored = lzma.LZMADecompressor().decompress(blob, min(2 * count, PIXEL_LIMIT))
    low, high = np.frombuffer(stored, np.uint8).reshape(2, -1).astype(np.int16)
    folded = low | (high << 8)
    return torch.from_numpy((folded >> 1) ^ -(folded & 1)).float()
