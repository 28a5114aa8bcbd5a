"""Two eyes in one frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from unhaze.core.errors import InputError

LAYOUTS = ("sbs", "half-sbs", "tb", "half-tb")
# No film is narrower or wider than these, so an eye of such a shape has been squeezed.
_NARROWEST_ASPECT, _WIDEST_ASPECT = 1.25, 2.9
_BAR_LEVEL, _MOST_BAR_SHARE = 10, 0.3


@dataclass(frozen=True)
class Packing:
    layout: str
    right_first: bool = False

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise InputError(
                f"there is no layout {self.layout!r}; choose from {', '.join(LAYOUTS)}"
            )

    @classmethod
    def of_shape(cls, direction: str, aspect: float) -> "Packing":
        """Full or half size, which no tag says, from the packed frame's shape as it is shown."""
        is_half = (
            aspect / 2 < _NARROWEST_ASPECT if direction == "sbs" else aspect * 2 > _WIDEST_ASPECT
        )
        return cls("half-" * is_half + direction)

    def split(self, frame: np.ndarray) -> list[np.ndarray]:
        """Left and right, as stored. Of an odd size, the middle line belongs to neither."""
        axis = int(self.layout.endswith("sbs"))
        lines = frame.swapaxes(0, axis)
        half = len(lines) // 2
        eyes = [
            np.ascontiguousarray(part.swapaxes(0, axis)) for part in (lines[:half], lines[-half:])
        ]
        return eyes[:: -1 if self.right_first else 1]

    def unpack(self, frame: np.ndarray, pixel_aspect: float = 1.0) -> list[np.ndarray]:
        """Left and right with square pixels. Nothing is shrunk, or filtered across the seam."""
        aspect = pixel_aspect * {"half-sbs": 2, "half-tb": 0.5}.get(self.layout, 1)
        stretch = {"fx": max(aspect, 1), "fy": max(1 / aspect, 1)}
        return [
            cv2.resize(eye, None, **stretch, interpolation=cv2.INTER_CUBIC)  # type: ignore[call-overload]
            for eye in self.split(frame)
        ]


def inside_bars(eyes: list[np.ndarray]) -> list[int]:
    """Top, bottom, left and right of the picture inside the black bars of both uint8 eyes."""
    is_lit = np.stack([np.maximum.reduce(cv2.split(eye)) > _BAR_LEVEL for eye in eyes])
    box = []
    for axis in (2, 1):
        is_black = (is_lit.mean(axis) < 0.01).any(0)
        reach = int(len(is_black) * _MOST_BAR_SHARE)
        depths = []
        for lines in (is_black[:reach], is_black[::-1][:reach]):
            # The innermost black line, since subtitles may lie in a bar; then past its soft edge.
            has_bar = lines.any() and lines[:2].any()
            depths.append(min(int(np.flatnonzero(lines)[-1]) + 3, reach) if has_bar else 0)
        box += [depths[0], len(is_black) - depths[1]]
    return box
