"""Finding test scenes among training pictures, even if renamed, resized or recompressed."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from unhaze.benchmark.protocol import read_rgb8
from unhaze.core.errors import InputError
from unhaze.core.parallel import available_cores, in_order
from unhaze.io.folders import list_pictures

_SIDE, _SAME_SCENE = 32, 0.95


def find_leaks(
    truths: Sequence[Path], folder: Path, report: Callable[[str], None]
) -> Iterator[tuple[Path, Path]]:
    """Each picture in `folder` that shows one of `truths`, with that truth. Crops are missed."""
    paths = [folder / name for name in list_pictures(folder)]
    if not paths:
        raise InputError(f"{folder}: holds no pictures")

    def attempt(path: Path) -> np.ndarray | str:
        try:
            return _signature(path)
        except InputError as error:
            return f"{error} (not searched)"

    known = np.array(list(in_order(_signature, truths, available_cores())))
    for path, signature in zip(paths, in_order(attempt, paths, available_cores()), strict=True):
        if isinstance(signature, str):
            report(signature)
        elif (likeness := known @ signature).max() > _SAME_SCENE:
            yield path, truths[likeness.argmax()]


def _signature(path: Path) -> np.ndarray:
    """A thumbnail's detail, of unit length. Broad shading is left out: all skies share it."""
    grey = cv2.cvtColor(read_rgb8(path), cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    detail = (small - cv2.GaussianBlur(small, (0, 0), 2)).ravel()
    return detail / (np.linalg.norm(detail) + 1)
