"""Two eyes in one frame."""

from dataclasses import dataclass

import numpy as np

from unhaze.core.errors import InputError

LAYOUTS = ("sbs", "half-sbs", "tb", "half-tb")
FLAT = "2d"
# No film is narrower or wider than these, so an eye of such a shape has been squeezed.
_NARROWEST_ASPECT, _WIDEST_ASPECT = 1.25, 2.9
_SAMPLES = 64


@dataclass(frozen=True)
class StereoTag:
    direction: str  # sbs or tb
    right_first: bool

    @property
    def matroska_name(self) -> str:
        sides = ("left", "right") if self.direction == "sbs" else ("top", "bottom")
        return "_".join(sides[:: -1 if self.right_first else 1])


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

    @property
    def direction(self) -> str:
        return self.layout.removeprefix("half-")

    @property
    def pixel_aspect(self) -> float:
        return {"half-sbs": 2, "half-tb": 0.5}.get(self.layout, 1)

    def split(self, frame: np.ndarray, *, sharing: bool = False) -> list[np.ndarray]:
        """Left and right, as stored. An odd middle line goes to both if `sharing`, else neither."""
        return [np.ascontiguousarray(frame[part]) for part in self._parts(frame.shape, sharing)]

    def join(self, eyes: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
        """The inverse of a `sharing` split."""
        frame = np.empty((*shape[:2], *eyes[0].shape[2:]), eyes[0].dtype)
        for part, eye in zip(self._parts(shape, sharing=True), eyes, strict=True):
            frame[part] = eye
        return frame

    def _parts(self, shape: tuple[int, ...], sharing: bool) -> list[tuple[slice, ...]]:
        axis = int(self.direction == "sbs")
        size = (shape[axis] + sharing) // 2
        spans = slice(size), slice(shape[axis] - size, None)
        return [(slice(None),) * axis + (span,) for span in spans][:: -1 if self.right_first else 1]


def halves_resemble(image: np.ndarray) -> bool:
    """A quick, lenient look at whether an H x W x C picture is worth testing for two eyes."""
    if min(image.shape[:2]) < 2 * _SAMPLES:
        return False
    rows, columns = (np.arange(2 * _SAMPLES) * side // (2 * _SAMPLES) for side in image.shape[:2])
    sample = image[rows[:, None], columns, min(1, image.shape[2] - 2)].astype(np.float32)
    cells = sample.reshape(16, _SAMPLES // 8, 16, -1).mean((1, 3))
    for halves in (np.hsplit(cells, 2), np.vsplit(cells, 2)):
        # Without the means of rows and columns, or any horizon or bar would be resemblance enough.
        first, second = (h - h.mean(0) - h.mean(1, keepdims=True) + h.mean() for h in halves)
        if (first * second).sum() > 0.6 * np.sqrt((first**2).sum() * (second**2).sum()):
            return True
    return False
