"""Finding test scenes among training pictures, even if renamed, resized or recompressed."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from unhaze.benchmark.protocol import read_rgb8
from unhaze.core.errors import InputError
from unhaze.core.parallel import available_cores, in_order, or_input_error
from unhaze.geometry.scaling import signature
from unhaze.io.folders import list_pictures

_SIDE, _SAME_SCENE = 32, 0.95


def refuse_leaks(truths: Sequence[Path], folder: Path, report: Callable[[str], None]) -> None:
    """Report each picture in `folder` that shows one of `truths`, and raise. Crops are missed."""
    paths = [folder / name for name in list_pictures(folder)]
    if not paths:
        raise InputError(f"{folder}: holds no pictures")

    known = np.array(list(in_order(_signature, truths, available_cores())))
    signatures = in_order(or_input_error(_signature), paths, available_cores())
    has_leak = False
    for path, found in zip(paths, signatures, strict=True):
        if isinstance(found, InputError):
            report(f"{found} (not searched)")
        elif (likeness := known @ found).max() > _SAME_SCENE:
            has_leak = True
            report(f"{path}: shows the test scene {truths[likeness.argmax()]}")
    if has_leak:
        raise InputError(f"{folder}: holds test scenes, so scores on them would mislead")


def _signature(path: Path) -> np.ndarray:
    return signature(read_rgb8(path), _SIDE)
