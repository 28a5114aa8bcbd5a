"""How a video's frames are turned and mirrored to be shown."""

import struct
from dataclasses import dataclass

import av
import numpy as np


def display_matrix(frame: av.VideoFrame) -> tuple[int, ...] | None:
    side_data = frame.side_data.get("DISPLAYMATRIX")
    return struct.unpack("=9i", bytes(side_data)) if side_data else None


@dataclass(frozen=True)
class DisplayTransform:
    """A transposition, then steps of 1 or -1 along the rows and columns that it leaves."""

    is_transposed: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "DisplayTransform":
        """From the whole matrix, since `frame.rotation` takes a mirror for a half turn."""
        if not (matrix := display_matrix(frame)):
            return cls()
        # The stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d, *_ = matrix
        is_transposed = abs(b) > abs(a)
        down, across = (b, c) if is_transposed else (d, a)
        return cls(is_transposed, -1 if down < 0 else 1, -1 if across < 0 else 1)

    def shown(self, stored: np.ndarray) -> np.ndarray:
        return self._transposed(stored)[:: self.row_step, :: self.column_step]

    def stored(self, shown: np.ndarray) -> np.ndarray:
        return self._transposed(shown[:: self.row_step, :: self.column_step])

    def _transposed(self, pixels: np.ndarray) -> np.ndarray:
        return pixels.swapaxes(0, 1) if self.is_transposed else pixels
