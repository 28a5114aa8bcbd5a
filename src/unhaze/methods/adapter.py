"""Making a method of a function that knows only one RGB image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unhaze.core.images import colour_channels, storage_levels, to_rgb8
from unhaze.core.parallel import in_order
from unhaze.core.result import Maps, Method, Result
from unhaze.core.scattering import unveil


@dataclass(frozen=True, eq=False)
class Restored:
    planes: np.ndarray  # 3 x H x W float32; `blend` clips it in place
    transmission: np.ndarray | None = None
    airlight: np.ndarray | None = None


class Photo:
    """A view's colour, in whichever form a method asks for."""

    def __init__(self, view: np.ndarray) -> None:
        self._view = view

    @cached_property
    def rgb8(self) -> np.ndarray:
        """H x W x 3 uint8."""
        return to_rgb8(self._view)

    @cached_property
    def planes(self) -> np.ndarray:
        """3 x H x W float32 in [0, 1]."""
        colour = self._view[..., : colour_channels(self._view.shape[2])].transpose(2, 0, 1)
        planes = np.broadcast_to(colour, (3, *colour.shape[1:])).astype(np.float32, order="C")
        if self._view.dtype.kind == "f":
            return planes.clip(0, 1, out=planes)
        planes /= storage_levels(self._view.dtype)[0]
        return planes

    def unveiled(self, transmission: np.ndarray, airlight: np.ndarray) -> Restored:
        airlight = np.asarray(airlight, np.float32)
        clear = unveil(self.planes, transmission, airlight[:, None, None])
        return Restored(clear, transmission, airlight)


def each_view(restore: Callable[[Photo], Restored], *, side_by_side: bool = False) -> Method:
    """`side_by_side` gives each eye a thread, which suits a method that uses one core."""

    def method(views: Sequence[np.ndarray], *, strength: float) -> list[Result]:
        def dehaze(view: np.ndarray) -> Result:
            return blend(view, restore(Photo(view)), strength)

        return list(in_order(dehaze, views, len(views) if side_by_side else 1))

    return method


def blend(view: np.ndarray, restored: Restored, strength: float) -> Result:
    """`strength` of the way from the view to `restored`, with the view's channels and dtype."""
    white, rounding = storage_levels(view.dtype)
    planes = restored.planes.clip(0, 1, out=restored.planes)
    pixels = view.copy()
    if colour_channels(view.shape[2]) == 1:
        # In single precision, the mean of three equal values may differ from them.
        planes = planes.mean(0, np.float64, keepdims=True).astype(np.float32)
    for channel, plane in enumerate(planes):
        levels = plane * np.float32(white * strength) + rounding
        if strength < 1:
            levels += np.float32(1 - strength) * view[..., channel]
        pixels[..., channel] = levels
    maps = {} if restored.transmission is None else {"transmission": restored.transmission}
    return Result(pixels, Maps(maps, view.shape[:2]), restored.airlight)
