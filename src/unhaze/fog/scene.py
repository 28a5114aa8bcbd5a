"""One or two clear views with their distances, ready to be fogged at any density."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from unhaze.core.images import colour_channels, storage_levels, with_channel_axis
from unhaze.core.parallel import in_strips
from unhaze.core.rig import Rig
from unhaze.fog.options import DEFAULT_AIRLIGHT, DEFAULT_AMOUNT, Weather
from unhaze.fog.render import render, render_in_light, transmission_through
from unhaze.fog.result import Fogged
from unhaze.geometry.scene_depth import SceneDepth

# Raise this whenever the same inputs would give other pixels.
RENDERER_VERSION = 1


@dataclass(frozen=True)
class ClearScene:
    images: Sequence[np.ndarray]
    distances: Sequence[np.ndarray]  # in the unit that beta is per
    scene_depth: SceneDepth
    filters: Sequence[Callable[[np.ndarray], np.ndarray]] = ()  # for each view's transmission
    airlight: tuple[float, ...] = (DEFAULT_AIRLIGHT,) * 3  # unless the weather has one
    rig: Rig | None = None
    is_metric: bool = False
    notices: tuple[str, ...] = ()

    def fog(self, weather: Weather) -> list[Fogged]:
        """Each view under the one weather."""
        beta, notices = weather.density, self.notices
        if beta is None:
            amount = DEFAULT_AMOUNT if weather.amount is None else weather.amount
            beta = -math.log1p(-amount) / median_distance(self.distances[0], self.scene_depth)
        elif beta and self.is_metric:
            notices += self._density_notices(beta)
        airlight = np.array(weather.airlight_rgb or self.airlight, np.float32)
        results = []
        for eye, image in enumerate(self.images):
            transmission = transmission_through(np.float32(beta) * self.distances[eye])
            transmission = self.filters[eye](transmission) if self.filters else transmission
            # Fog is rendered from the 16-bit map that can be saved, so that map is the truth.
            transmission = np.rint(transmission.clip(0, 1) * 65535) / 65535
            foggy = _veiled(image, transmission, airlight, weather.linear) if beta else image.copy()
            shown = beta if self.is_metric or weather.relative else None
            filled = self.scene_depth.filled[eye]
            results.append(Fogged(foggy, transmission, filled, airlight.copy(), shown, notices))
        return results

    def _density_notices(self, beta: float) -> tuple[str, ...]:
        """A depth in the wrong unit, or a road's density indoors, shows as all fog or none."""
        median_m = median_distance(self.distances[0], self.scene_depth)
        if beta * median_m <= 5 and beta * np.percentile(_sample(self.distances[0]), 90) >= 0.1:
            return ()
        effect = "hides most of it" if beta * median_m > 5 else "barely shows"
        return (f"half the scene is within {median_m:.3g} m, so a beta of {beta:g} {effect}",)


def median_distance(distance: np.ndarray, scene_depth: SceneDepth) -> float:
    """Of the left view, sky aside."""
    ground = _sample(distance)[_sample(scene_depth.nearness[0]) > 0]
    return float(np.median(ground)) or 1.0 if ground.size else 1.0


def _sample(plane: np.ndarray) -> np.ndarray:
    step = 1 + math.isqrt(plane.size) // 500
    return plane[::step, ::step]


def _veiled(
    image: np.ndarray, transmission: np.ndarray, airlight: np.ndarray, linear: bool
) -> np.ndarray:
    """In strips, so that no float copy of the whole picture is made. Alpha is kept."""
    foggy = image.copy()
    pixels = with_channel_axis(foggy)
    colours, (white, rounding) = colour_channels(pixels.shape[2]), storage_levels(image.dtype)
    lights = airlight if colours == 3 else airlight.mean(keepdims=True)
    blend = render_in_light if linear else render

    def veil_strip(top: int, end: int) -> None:
        for channel, light in enumerate(lights):
            plane = pixels[top:end, :, channel]
            plane[:] = blend(plane / white, transmission[top:end], light) * white + rounding

    in_strips(veil_strip, *transmission.shape)
    return foggy
