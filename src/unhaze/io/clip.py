"""The settings of a video's copy, apart from FFmpeg, which is slow to import."""

import math
from dataclasses import dataclass

from unhaze.core.errors import InputError


@dataclass(frozen=True)
class Clip:
    """What to take of a video, and how to code it."""

    start_s: float = 0.0
    duration_s: float = math.inf
    lossless: bool = False

    def __post_init__(self) -> None:
        if not (0 <= self.start_s < 1e9 and self.duration_s > 0):
            raise InputError("the start must be 0 seconds or more, and the duration above 0")
