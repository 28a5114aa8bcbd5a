"""One or two clear views with their distances, ready to be fogged at any density."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.guided import GuidedFilter
from unhaze.core.images import colour_channels, storage_levels, to_rgb8, with_channel_axis
from unhaze.core.parallel import in_strips
from unhaze.fog.options import DEFAULT_AMOUNT, Weather
from unhaze.fog.render import ray_distance_m, render, render_in_light, transmission_through
from unhaze.fog.result import Fogged
from unhaze.geometry.consistency import fitting_factor
from unhaze.geometry.survey import Survey, survey_map, survey_pair
from unhaze.io.rig import Rig

# Raise this whenever the same inputs would give other pixels.
RENDERER_VERSION = 1
MOST_PIXELS, MOST_SIDE = 100_000_000, 32_000
# Foggy Cityscapes' filter: a radius of 20 at a width of 2048.
GUIDED_RADIUS_SHARE, GUIDED_EPSILON = 20 / 2048, 0.001
# A scene of unknown scale is given this median distance, which is usual on a street.
NOMINAL_MEDIAN_M = 20.0
# A depth map becomes the disparity of an imagined rig with this median.
_NOMINAL_MEDIAN_PX = 30.0


@dataclass(frozen=True)
class Depth:
    """What is known of the left view's depth. Maps are H x W float32, with NaN where unknown."""

    disparity_px: np.ndarray | None = None
    depth_m: np.ndarray | None = None
    rig: Rig | None = None
    exact: bool = False  # neither check nor filter it
    has_sky: bool = True

    def __post_init__(self) -> None:
        if self.disparity_px is not None and self.depth_m is not None:
            raise InputError("give a disparity or a depth, not both")


class Scene:
    def __init__(self, images: Sequence[np.ndarray], depth: Depth) -> None:
        """`images` are checked, and of one size."""
        height, width = images[0].shape[:2]
        if height * width > MOST_PIXELS or max(height, width) > MOST_SIDE:
            limit = f"{MOST_PIXELS // 10**6} megapixels and {MOST_SIDE} a side"
            raise InputError(f"fog is added to at most {limit}, not {width}x{height}")
        self.images, self.rig = images, depth.rig and depth.rig.fitted_to(width, height)
        self.is_metric = bool(self.rig) or depth.depth_m is not None
        self.notices: list[str] = []
        views = [to_rgb8(image) for image in images]
        rig, self.survey = self._survey(views, replace(depth, rig=self.rig))

        self.distances_m = [_distance_m(self.survey, eye, rig) for eye in range(len(views))]
        step = 1 + math.isqrt(height * width) // 500
        is_ground = self.survey.nearness[0][::step, ::step] > 0
        ground = self.distances_m[0][::step, ::step][is_ground]
        self.median_m = float(np.median(ground)) if ground.size else NOMINAL_MEDIAN_M
        self._far_m = np.percentile(self.distances_m[0][::step, ::step], 90)
        if not self.is_metric:
            for distance_m in self.distances_m:
                distance_m *= NOMINAL_MEDIAN_M / self.median_m
            self.median_m = NOMINAL_MEDIAN_M
        is_exact = depth.exact and not (depth.disparity_px is None and depth.depth_m is None)
        radius_px = GUIDED_RADIUS_SHARE * max(height, width)
        self._filters = [
            None if is_exact else GuidedFilter(view, radius_px, GUIDED_EPSILON) for view in views
        ]

    def fog(self, weather: Weather) -> list[Fogged]:
        """Each view under the one weather."""
        beta = weather.beta_per_m
        notices = *self.notices, *(self._remarks_on(beta) if beta and self.is_metric else ())
        if beta is None:
            amount = DEFAULT_AMOUNT if weather.amount is None else weather.amount
            beta = -math.log1p(-amount) / self.median_m
        airlight = np.array(weather.airlight_rgb, np.float32)
        results = []
        for image, distance_m, smooth, filled in zip(
            self.images, self.distances_m, self._filters, self.survey.filled, strict=True
        ):
            transmission = transmission_through(np.float32(beta) * distance_m)
            transmission = smooth(transmission) if smooth else transmission
            # Fog is rendered from the 16-bit map that can be saved, so that map is the truth.
            transmission = np.rint(transmission.clip(0, 1) * 65535) / 65535
            foggy = _veiled(image, transmission, airlight, weather.linear) if beta else image.copy()
            per_m = beta if self.is_metric else None
            results.append(Fogged(foggy, transmission, filled, airlight.copy(), per_m, notices))
        return results

    def _survey(self, views: list[np.ndarray], depth: Depth) -> tuple[Rig, Survey]:
        """The survey, and the rig, real or imagined, that turns it into distance."""
        rig, disparity_px, check = depth.rig, depth.disparity_px, not depth.exact
        height, width = views[0].shape[:2]
        if depth.depth_m is not None:
            if len(views) == 2 and not rig:
                raise InputError(
                    "the depth of a pair needs a calibration, to find the right view's"
                )
            depth_m = np.where(depth.depth_m > 0, depth.depth_m, np.nan)
            rig = rig if rig and len(views) == 2 else _imagined_rig(depth_m, rig)
            disparity_px = np.float32(rig.focal_px * rig.baseline_m) / depth_m - rig.offset_px

        if disparity_px is not None:
            check = check and len(views) == 2 and self._views_confirm(views, disparity_px)
            survey = survey_map(views, disparity_px, rig, check=check, has_sky=depth.has_sky)
        elif len(views) == 2:
            survey = survey_pair(views, rig, has_sky=depth.has_sky)
            if survey.looks_swapped:
                self.notices.append("the top seems nearer than the bottom; are the eyes swapped?")
        else:
            raise InputError("fog needs distance: give a right view, a depth or a disparity")
        return rig or Rig(max(height, width), 1.0).fitted_to(width, height), survey

    def _views_confirm(self, views: list[np.ndarray], disparity_px: np.ndarray) -> bool:
        factor = fitting_factor(views[0], views[1], disparity_px)
        if factor is None:
            self.notices.append("the views do not confirm the depth, so it is used unchecked")
        elif factor != 1:
            raise InputError(
                f"the disparity lines the views up only when multiplied by {factor:g};"
                " check the map's scale, and which view is the left"
            )
        return factor == 1

    def _remarks_on(self, beta: float) -> list[str]:
        """A depth in the wrong unit, or a road's density indoors, shows as all fog or none."""
        if not (beta * self.median_m > 5 or 0 < beta * self._far_m < 0.1):
            return []
        effect = "hides most of it" if beta * self.median_m > 5 else "barely shows"
        return [f"half the scene is within {self.median_m:.3g} m, so a beta of {beta:g} {effect}"]


def _imagined_rig(depth_m: np.ndarray, rig: Rig | None) -> Rig:
    """With no focal length, rays are taken as parallel, so that depth is distance."""
    finite = depth_m[np.isfinite(depth_m)]
    product = _NOMINAL_MEDIAN_PX * (float(np.median(finite)) if finite.size else 1.0)
    focal_px, centre_px = (rig.focal_px, rig.centre_px) if rig else (1e9, None)
    return Rig(focal_px, product / focal_px, centre_px)


def _distance_m(survey: Survey, eye: int, rig: Rig) -> np.ndarray:
    nearness = survey.nearness[eye]
    x, y = rig.centre_px or (0, 0)
    rows, columns = (np.arange(side, dtype=np.float32) for side in nearness.shape)
    off_axis_px = np.hypot(rows[:, None] - float(y), columns - float(x + eye * rig.offset_px))
    return ray_distance_m(
        nearness, off_axis_px, focal_px=float(rig.focal_px), baseline_m=float(rig.baseline_m)
    )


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
