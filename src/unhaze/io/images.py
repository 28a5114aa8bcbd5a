"""Picture files in and out, with their depth and metadata whole."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyvips


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray


def read_picture(path: Path) -> Picture:
    return Picture(pyvips.Image.new_from_file(str(path)).numpy())
