"""How scores are taken, and reading a case's pictures accordingly."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unhaze.benchmark.data import Case
from unhaze.benchmark.metrics import SSIM_VARIANTS
from unhaze.core.errors import InputError
from unhaze.core.images import check_same_size, to_rgb8
from unhaze.io.images import read_picture
from unhaze.options import Options

# Below this, 8 bits hold almost nothing of the scene.
LEAST_VISIBLE_TRANSMISSION = 0.1
# RESIDE's indoor truth is 640x480, and its hazy pictures lack a frame of 10 pixels.
_SOTS_INDOOR_SHAPES, _SOTS_FRAME_PX = ((460, 620, 3), (480, 640, 3)), 10


@dataclass(frozen=True)
class ScoringProtocol:
    ssim: str = "gaussian"
    look: str | None = None
    truth_frame_px: int = 0

    def __post_init__(self) -> None:
        Options(look=self.look)
        if self.ssim not in SSIM_VARIANTS:
            raise InputError(
                f"there is no SSIM {self.ssim!r}; choose from {', '.join(SSIM_VARIANTS)}"
            )

    def describe(self) -> str:
        looks = f"the {self.look} look" if self.look else "each method's default look"
        return (
            f"Means over images, on 8-bit RGB at full size, with {looks}."
            f" SSIM: {SSIM_VARIANTS[self.ssim].description}."
        )

    def read(self, case: Case) -> "CasePictures":
        hazy, clear = (list(map(read_rgb8, paths)) for paths in (case.hazy, case.clear))
        is_sots = (hazy[0].shape, clear[0].shape) == _SOTS_INDOOR_SHAPES
        frame = _SOTS_FRAME_PX if is_sots else self.truth_frame_px
        if frame and np.subtract(clear[0].shape, hazy[0].shape).tolist() == [2 * frame] * 2 + [0]:
            clear = [np.ascontiguousarray(view[frame:-frame, frame:-frame]) for view in clear]
        else:
            frame = 0
        for path, view in zip((*case.hazy, *case.clear), (*hazy, *clear), strict=True):
            check_same_size(hazy[0], view, f"{case.hazy[0]} and {path}")
        return CasePictures(hazy, clear, frame)


@dataclass(frozen=True)
class CasePictures:
    hazy: list[np.ndarray]
    clear: list[np.ndarray]
    frame_px: int  # cropped from each side of the truth


def read_rgb8(path: Path) -> np.ndarray:
    return to_rgb8(read_picture(path).pixels)


def digest(parts: Iterable[object]) -> str:
    """SHA-256. An array counts by its shape and its values, however its file was coded."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(np.ascontiguousarray(part).data)
            part = part.shape
        state.update(ascii(part).encode())
    return state.hexdigest()
