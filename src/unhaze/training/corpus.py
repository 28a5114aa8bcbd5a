"""The corpus file: clear scenes and their disparity, packed small enough to carry.

It is a safetensors file of JPEGs: each scene's views, their disparity and any regions.
"""

import io
import json
import lzma
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from unhaze.core.errors import InputError
from unhaze.core.images import PIXEL_LIMIT
from unhaze.fog.synthetic.jpeg import BlockTransform
from unhaze.io.tensors import interpreting, read_tensors, write_tensors

KIND, VERSION = "corpus", 2
_QUALITIES, _LEAST_MAP_QUALITY = (98, 95, 92, 88, 84, 78, 70, 60, 50, 40, 30), 90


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
    sequence: str = ""  # scenes that share one are held out together; the default is the name
    regions: np.ndarray | None = None  # V x 3 x H/2 x W/2 uint8: sky, far terrain, pale ground
    haze: str = "none"  # real haze, "distant" or "fog", which leaves the scene with no truth


def write_corpus(
    scenes: Sequence[CorpusScene], path: Path, *, most_bytes: int, fingerprint: str = ""
) -> None:
    """Pack `scenes` as finely as `most_bytes` allows."""
    budget = most_bytes - sum(400 + len(json.dumps(scene.name)) for scene in scenes)
    for quality in _QUALITIES:
        packed = [_pack(scene, quality) for scene in scenes]
        if sum(len(jpeg) for jpegs in packed for jpeg in jpegs.values()) <= budget:
            break
    else:
        raise InputError(
            f"{len(scenes)} scenes do not fit in {most_bytes / 1e6:g} MB;"
            " raise corpus_megabytes in the recipe"
        )
    index = [
        {
            "name": scene.name,
            "sequence": scene.sequence,
            "haze": scene.haze,
            "shape": scene.views.shape,
            "range": [float(scene.disparity.min()), float(scene.disparity.max())],
        }
        | ({"rig": scene.rig} if scene.rig else {})
        for scene in scenes
    ]
    tensors = {
        f"{number}.{part}": jpeg
        for number, jpegs in enumerate(packed)
        for part, jpeg in jpegs.items()
    }
    write_tensors(path, tensors, KIND, VERSION, {"scenes": index, "fingerprint": fingerprint})


def read_fingerprint(path: Path) -> str:
    """What the writer noted of the pictures and settings that it packed."""
    return read_tensors(path, KIND, VERSION)[1].get("fingerprint", "")


class PackedScene(NamedTuple):
    """What is known of a scene before it is decoded, which takes ten times the memory."""

    sequence: str
    haze: str
    view_count: int
    unpack: Callable[[], CorpusScene]


def open_corpus(path: Path) -> list[PackedScene]:
    tensors, header = read_tensors(path, KIND, VERSION)

    def unpack(number: int, entry: dict) -> CorpusScene:
        with interpreting(path, KIND):
            count, _, height, width = entry["shape"]
            if header["version"] == 1:
                views, roots = _unpack_version_1(tensors[str(number)], entry, header["step"])
            else:
                views = _decode_planes(tensors[f"{number}.views"], count)
                roots = _decode(tensors[f"{number}.roots"]).reshape(count, height, width) / 255
            low, high = entry["range"]
            disparity = (low + (high - low) * roots**2).astype(np.float16)
            rig = UnitRig(*entry["rig"]) if "rig" in entry else None
            stored = tensors.get(f"{number}.regions")
            regions = None if stored is None else _decode_planes(stored, count)
            return CorpusScene(
                entry["name"], views, disparity, rig, entry["sequence"], regions, entry["haze"]
            )

    with interpreting(path, KIND):
        entries = [{"sequence": "", "haze": "none"} | entry for entry in header["scenes"]]
        return [
            PackedScene(
                str(e["sequence"] or e["name"]),
                e["haze"],
                int(e["shape"][0]),
                partial(unpack, number, e),
            )
            for number, e in enumerate(entries)
        ]


def _pack(scene: CorpusScene, quality: int) -> dict[str, Tensor]:
    """The disparity's square root is stored, because fog needs the far end to be exact."""
    disparity = scene.disparity.astype(np.float32)
    roots = np.sqrt((disparity - disparity.min()) / (np.ptp(disparity) + 1e-9))
    jpegs = {"roots": _encode(roots * 255 + 0.5, max(quality, _LEAST_MAP_QUALITY))}
    for part, planes in (("views", scene.views), ("regions", scene.regions)):
        if planes is not None:
            jpegs[part] = _encode(planes.transpose(0, 2, 3, 1), quality)
    return jpegs


def _encode(views: np.ndarray, quality: int) -> Tensor:
    """One view above the other."""
    file = io.BytesIO()
    Image.fromarray(np.vstack(list(views)).astype(np.uint8)).save(
        file, "JPEG", quality=quality, subsampling=0, optimize=True
    )
    return torch.frombuffer(file.getbuffer(), dtype=torch.uint8)


def _decode(jpeg: Tensor) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(jpeg.numpy().tobytes()), formats=["JPEG"]))


def _decode_planes(jpeg: Tensor, count: int) -> np.ndarray:
    return np.ascontiguousarray(np.transpose(np.split(_decode(jpeg), count), (0, 3, 1, 2)))


def _unpack_version_1(blob: Tensor, entry: dict, step: float) -> tuple[np.ndarray, np.ndarray]:
    """LZMA-compressed block coefficients, with the disparity's root on 600 levels."""
    (count, _, height, width), transform = entry["shape"], BlockTransform()
    most_bytes = min(8 * count * height * width, PIXEL_LIMIT)
    stored = lzma.LZMADecompressor().decompress(blob.numpy().tobytes(), most_bytes)
    low, high = np.frombuffer(stored, np.uint8).reshape(2, -1).astype(np.int16)
    folded = low | (high << 8)
    numbers = torch.from_numpy((folded >> 1) ^ -(folded & 1)).float() * step
    colour, depth = numbers.view(count, 4, 64, height // 8, width // 8).split([3, 1], 1)
    roots = transform.to_planes(depth[:, 0] * transform.coarseness[0]) / 600
    return transform.inverse(colour).round().clamp(0, 255).byte().numpy(), roots.clamp(0, 1).numpy()
