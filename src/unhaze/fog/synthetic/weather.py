"""The kinds of haze that the default network learns from: how thick each is, and how it is lit."""

from typing import NamedTuple

import torch
from torch import Tensor

from unhaze.fog.kinds import DUST, SKYLIGHT, by_channel
from unhaze.fog.render import ray_distance_m, relative_depth
from unhaze.fog.synthetic.batch_random import BatchRandom, is_idle, where_needed
from unhaze.fog.synthetic.crops import Crops, coordinates
from unhaze.fog.synthetic.night import draw_night

# Each kind's share of real pairs and of photographs, and of what the photograph network sees.
SHARES = {
    "clear": (0.09, 0.12, 0.17),
    "road": (0.50, 0.12, 0.12),  # BidNet's law: metric depth, grey airlight
    "film": (0.13, 0.03, 0.02),  # LSFD's law: relative depth, the scene's brightest colour
    "veil": (0.005, 0.18, 0.10),  # thin, grey and nearly even, over the sky too
    "natural": (0.25, 0.27, 0.17),  # tinted and uneven
    "smoke": (0.005, 0.17, 0.19),  # close and patchy; it also dims and tints what lies under it
    "aerial": (0.0, 0.03, 0.09),  # a sunny day: far terrain is blue, and the sky is as it was
    "night": (0.01, 0.04, 0.08),  # lamps light the fog
    "dust": (0.01, 0.04, 0.06),  # yellow to red, and so is the light under it
}


class Light(NamedTuple):
    airlight: Tensor
    glow: Tensor  # the airlight's variation over the frame, as a factor
    illumination: Tensor  # of the scene, with or without its haze
    shade: Tensor  # what is left of the illumination under the haze
    lamps: Tensor  # added to the scene


class RandomWeather:
    """Draws a kind of haze for each pair."""

    def __init__(
        self, crops: Crops, random: BatchRandom, is_single: Tensor, *, for_photos: bool
    ) -> None:
        self._crops, self._random, self._size = crops, random, crops.views.shape[-2:]
        self._is_single = is_single
        self.kind: dict[str, Tensor] = {}
        # Or else a street would give away the kind of its haze.
        as_photo = crops.is_photo | (is_single & random.chance(0.4))
        draw = random.uniform()
        for name, (of_pairs, of_photos, alone) in SHARES.items():
            share = alone if for_photos else torch.where(as_photo, of_photos, of_pairs)
            self.kind[name], draw = (draw >= 0) & (draw < share), draw - share
        self.sky, self._far, _ = crops.regions.split(1, 2)
        has_far = crops.is_photo & (self._far.mean((1, 3, 4), keepdim=True) > 0.02)
        self.kind["natural"] |= self.kind["aerial"] & ~has_far
        self.kind["aerial"] &= has_far
        self._drifts = self.kind["natural"] | self.kind["night"] | self.kind["dust"]
        self.is_real = self._drifts | self.kind["smoke"] | self.kind["aerial"]
        # Indoors, or through a long lens, even the nearest things lie deep in the haze.
        self._is_deep = torch.where(self.kind["road"], random.chance(0.27), random.chance(0.3))

    def optical_depth(self) -> Tensor:
        random, kind, size = self._random, self.kind, self._size
        relative, metric = self._distances()
        is_relative = kind["film"] | (self._drifts & random.chance(0.45))
        on_roads = torch.where(
            self._is_deep, random.uniform(0.3, 1.3), random.log_uniform(0.04, 0.55)
        )
        most = torch.where(kind["road"], on_roads, random.log_uniform(0.045, 1))
        depth = torch.where(is_relative, relative * random.uniform(0.4, 2.8), metric * most)
        depth = depth + random.log_uniform(0.03, 0.9) * (self._drifts & random.chance(0.5))
        depth = depth + random.uniform(0.1, 0.7) * (kind["dust"] | kind["night"])
        # A ridge has no disparity to match, so only single views get one.
        has_ridge = self._is_single & kind["natural"] & random.chance(0.35)
        depth = where_needed(has_ridge, lambda: self._behind_a_ridge(depth), depth)

        def drifting() -> Tensor:
            return depth * (random.clouds((4, 5), size) * random.uniform(0, 0.3)).exp()

        def veil() -> Tensor:
            slope = relative.sqrt() * random.uniform(0.1, 1.3) + random.clouds((4, 5), size) * 0.07
            return random.log_uniform(0.08, 0.45) * slope.exp()

        def smoke() -> Tensor:
            plumes = random.clouds((2, 2), size).lerp(
                random.clouds((3, 4), size), random.uniform(0.4, 1)
            )
            billows = plumes * 1.2 + random.clouds((7, 9), size) * random.log_uniform(0.08, 0.6)
            wisps = random.clouds((16, 22), size) + random.clouds((36, 50), size) * 0.4
            unevenness = torch.where(
                random.chance(0.6), random.uniform(0.4, 0.9), random.uniform(0.1, 0.4)
            )
            patches = (billows + wisps * random.log_uniform(0.015, 0.2)) * unevenness
            thickness = (
                random.uniform(0.25, 1.8) * (patches + relative * random.uniform(0, 0.7)).exp()
            )
            thickest = random.log_uniform(3, 12)
            return (thickness / thickest).tanh() * thickest

        def aerial() -> Tensor:
            distance = relative * self._far.lerp(torch.ones_like(relative), random.uniform(0, 0.6))
            distance = distance * (random.clouds((5, 3), size) * 0.3).exp()
            return distance * random.log_uniform(0.15, 1.2) * (1 - self.sky)

        def night() -> Tensor:
            """Capped, so that the glow in the sky can be taken down too."""
            thickest = random.uniform(0.7, 1.6)
            return (depth / thickest).tanh() * thickest

        depth = where_needed(self._drifts & random.chance(0.6), drifting, depth)
        depth = where_needed(kind["aerial"], aerial, where_needed(kind["night"], night, depth))
        depth = where_needed(kind["veil"], veil, where_needed(kind["smoke"], smoke, depth))
        return depth * ~kind["clear"]

    def light(self, clear: Tensor, optical_depth: Tensor) -> Light:
        random, kind = self._random, self.kind
        is_dim = torch.where(kind["smoke"], random.chance(0.4), random.chance(0.2))
        level = torch.where(is_dim, random.uniform(0.3, 0.7), random.uniform(0.62, 1))
        tint = self._red_to_blue * (random.normal(0.05) - 0.015) + random.normal(0.012, channels=3)
        tint = (tint * random.chance(0.75) * (1 + 1.5 * random.chance(0.2))).exp()
        # Distant hills, and smoke in the shade, are lit by the blue of the sky.
        is_blue = torch.where(kind["smoke"], random.chance(0.5), random.chance(0.3))
        skylight = (-self._red_to_blue * random.uniform(0.05, 0.22) * is_blue).exp()
        dust = colour_of(DUST, level) ** (random.log_uniform(0.15, 1.5) * kind["dust"])
        skylight = torch.where(kind["dust"], 1, skylight)
        real = (level * tint * dust * skylight / skylight.amax(2, keepdim=True).sqrt()).clamp(max=1)
        real = where_needed(kind["aerial"], lambda: self._horizon_colour(clear), real)
        dimming = (level / 0.65).clamp(max=1) ** random.uniform(0.3, 1)

        brightest = clear.amax((1, 3, 4), keepdim=True).clamp(min=0.5)
        ideal = torch.where(kind["film"] & random.chance(0.8), brightest, random.uniform(0.68, 1))
        is_lit = (self.is_real & ~kind["aerial"]) | (kind["clear"] & random.chance(0.5))
        illumination = torch.where(is_lit, dimming * (tint * dust) ** random.uniform(0, 0.8), 1)
        shade = random.uniform(0.75, 1.05) * skylight ** random.uniform(0, 0.7)
        has_glow = kind["smoke"] | (self._drifts & random.chance(0.65))
        glow = where_needed(has_glow, self._glow, torch.ones_like(level))

        def scattered_often() -> Tensor:
            """That makes thick smoke brighter and whiter than thin."""
            thinness = (-optical_depth / 1.8).exp() - 0.3
            slope = random.uniform(0, 0.6) + self._red_to_blue * random.uniform(-0.06, 0.14)
            return glow * (1 - thinness * slope)

        glow = where_needed(kind["smoke"], scattered_often, glow)
        day = Light(
            torch.where(self.is_real, real, ideal),
            glow,
            torch.where(kind["smoke"], illumination.sqrt(), illumination),
            torch.where(kind["smoke"], shade * illumination.sqrt(), 1),
            torch.zeros_like(level),
        )
        if is_idle(kind["night"]):
            return day
        airlight, lit, lamps = draw_night(random, self._size, self._red_to_blue)
        typical = airlight.mean((3, 4), keepdim=True)
        lit = lit * (1 - self.sky * random.uniform(0.6, 1))
        night = Light(typical, airlight / typical, lit, torch.ones_like(level), lamps)
        return Light(*(torch.where(kind["night"], *both) for both in zip(night, day, strict=True)))

    def by_channel(self, optical_depth: Tensor) -> Tensor:
        excess = self._random.uniform(0, 0.45) * (self._random.chance(0.4) & self.is_real)
        excess = torch.where(self.kind["aerial"], self._random.uniform(0.1, 0.5), excess)
        excess = torch.where(self.kind["night"] | self.kind["dust"], 0, excess)
        return by_channel(optical_depth, self._red_to_blue, excess)

    def gamma(self) -> Tensor:
        """A camera's tone curve undoes some of the 2.2 with which light is encoded."""
        random = self._random
        on_roads = torch.where(self._is_single, 0.8, 0.55) * self.kind["road"]
        is_linear = random.uniform() < torch.where(self.is_real, 0.8, on_roads)
        return torch.where(is_linear, random.uniform(1.5, 2.5).clamp(max=2.3), 1)

    @property
    def _red_to_blue(self) -> Tensor:
        return torch.linspace(1, -1, 3, device=self._random.device).view(3, 1, 1)

    def _horizon_colour(self, clear: Tensor) -> Tensor:
        """Between the colour of the lowest sky and that of a typical blue haze."""
        random, y = self._random, coordinates(self._size, clear.device)[1]
        weight = self.sky * (y * 4).exp()
        typical = colour_of(SKYLIGHT, clear) ** random.uniform(0.3, 2) * random.uniform(0.55, 0.95)
        total, share = ((weight * c).mean((1, 3, 4), keepdim=True) for c in (clear, 1))
        return ((total + 1e-4 * typical) / (share + 1e-4)).lerp(typical, random.uniform(0.2, 1))

    def _distances(self) -> tuple[Tensor, Tensor]:
        """Relative depth in [0, 1], and metric distance with the typical point at 1."""
        crops, random = self._crops, self._random
        ordered = crops.disparity_px[..., ::8, ::8].flatten(1).sort().values[:, None, None, None]
        low, high = (
            ordered.narrow(-1, index, 1)
            for index in (ordered.shape[-1] // 100, -1 - ordered.shape[-1] // 100)
        )
        nearness = (crops.disparity_px - low) / (high - low + 0.01)
        relative = relative_depth(nearness, far_over_near=random.log_uniform(3, 22))

        typical_px = ordered.mean(-1, keepdim=True) + 0.05
        nearer_px = typical_px * random.log_uniform(0.05, 3) * self._is_deep
        focal_px = crops.frame_width_px * random.log_uniform(0.5, 1.3)
        metric = ray_distance_m(
            crops.disparity_px + nearer_px,
            crops.off_axis_px,
            focal_px=focal_px,
            baseline_m=(typical_px + nearer_px) / focal_px,
        )
        return relative, metric.clamp(max=200)

    def _behind_a_ridge(self, depth: Tensor) -> Tensor:
        """A sudden step in the haze across the frame, as from one hill to the next."""
        random = self._random
        x, y = coordinates(self._size, random.device)
        skyline = random.clouds((1, 12), (1, len(x))) * random.log_uniform(0.003, 0.15)
        tilt = random.normal(1) * random.log_uniform(0.02, 4)
        is_behind = y + x * tilt < skyline + random.uniform(-0.4, 0.6)
        return depth * random.uniform(0.2, 0.8) + is_behind * random.uniform(0.25, 1.2)

    def _glow(self) -> Tensor:
        """Without this, the network takes every gradient in a real sky for a scene to recover."""
        random, size = self._random, self._size
        x, y = coordinates(size, random.device)
        drift = random.clouds((3, 4), size) + random.clouds((8, 10), size) * random.uniform(0, 0.4)
        slant = y * random.normal(1.5) + x * random.normal(0.7)
        brightness = drift + slant - (x * x + y * y - 0.6) * random.uniform(0, 1.5)
        hue = brightness * random.normal(0.15, channels=3)
        hue = hue + (random.clouds((4, 5), size) + y) * random.normal(0.1, channels=3)
        outdoors = random.log_uniform(0.01, 0.1)
        spread = torch.where(self.kind["smoke"], random.log_uniform(0.025, 0.17), outdoors)
        return ((brightness + hue) * spread).exp()


def colour_of(levels: tuple[float, ...], like: Tensor) -> Tensor:
    """Filled on the device: a captured CUDA graph cannot copy from the host."""
    return torch.stack([like.new_full((1, 1), level) for level in levels])
