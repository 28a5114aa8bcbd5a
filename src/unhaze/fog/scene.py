"""One or two clear views with their distances, ready to be fogged at any density."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from unhaze.core.rig import Rig
from unhaze.fog.options import DEFAULT_AIRLIGHT, DEFAULT_AMOUNT, Weather
from unhaze.fog.render import transmission_through
from unhaze.fog.result import Fogged
from unhaze.fog.veiling import AIRLIGHTS, veiled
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
        airlight = np.array(
            weather.airlight_rgb or AIRLIGHTS.get(weather.kind, self.airlight), np.float32
        )
        results = []
        for eye, image in enumerate(self.images):
            transmission = transmission_through(np.float32(beta) * self.distances[eye])
            transmission = self.filters[eye](transmission) if self.filters else transmission
            if weather.kind == "aerial":
                # A sunny sky is its own haze already.
                transmission = np.where(self.scene_depth.nearness[eye] > 0, transmission, 1)
            # Fog is rendered from the 16-bit map that can be saved, so that map is the truth.
            transmission = np.rint(transmission.clip(0, 1) * 65535) / 65535
            foggy = veiled(image, transmission, airlight, weather, eye) if beta else image.copy()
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
