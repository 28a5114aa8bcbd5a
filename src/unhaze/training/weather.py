"""The kinds of haze that the default network learns from: how thick each is, and how it is lit."""

from typing import NamedTuple

import torch
from torch import Tensor

from unhaze.fog.render import ray_distance_m, relative_depth
from unhaze.training.dice import Dice, where_needed
from unhaze.training.scenes import Crops, coordinates

# Each kind's share of real pairs, and of photographs, whose depth is only invented.
SHARES = {
    "clear": (0.09, 0.12),
    "road": (0.42, 0.12),  # BidNet's law: metric depth, grey airlight
    "film": (0.15, 0.03),  # LSFD's law: relative depth, the scene's brightest colour
    "veil": (0.015, 0.26),  # thin, grey and nearly even, over the sky too
    "natural": (0.31, 0.25),  # tinted and uneven, and mostly blended in linear light
    "smoke": (0.015, 0.22),  # close and patchy; it also dims and tints what lies under it
}


class Light(NamedTuple):
    airlight: Tensor
    glow: Tensor  # the airlight's variation over the frame, as a factor
    illumination: Tensor  # of the scene, with or without its haze
    shade: Tensor  # what is left of the illumination under the haze


class Weather:
    """Draws a kind of haze for each pair."""

    def __init__(self, crops: Crops, dice: Dice, is_single: Tensor) -> None:
        self._crops, self._dice, self._size = crops, dice, crops.views.shape[-2:]
        self._is_single = is_single
        self.kind: dict[str, Tensor] = {}
        # Or else a street would give away the kind of its haze.
        as_photo = crops.is_photo | (is_single & dice.chance(0.4))
        draw = dice.uniform()
        for name, (of_pairs, of_photos) in SHARES.items():
            share = torch.where(as_photo, of_photos, of_pairs)
            self.kind[name], draw = (draw >= 0) & (draw < share), draw - share
        self.is_real = self.kind["natural"] | self.kind["smoke"]
        # Indoors, or through a long lens, even the nearest things lie deep in the haze.
        self._is_deep = torch.where(self.kind["road"], dice.chance(0.27), dice.chance(0.3))

    def optical_depth(self) -> Tensor:
        dice, kind, size = self._dice, self.kind, self._size
        relative, metric = self._distances()
        is_relative = kind["film"] | (kind["natural"] & dice.chance(0.45))
        on_roads = torch.where(self._is_deep, dice.uniform(0.3, 1.3), dice.log_uniform(0.04, 0.55))
        most = torch.where(kind["road"], on_roads, dice.log_uniform(0.045, 1))
        depth = torch.where(is_relative, relative * dice.uniform(0.4, 2.8), metric * most)
        depth = depth + dice.log_uniform(0.03, 0.9) * (kind["natural"] & dice.chance(0.5))
        # A ridge has no disparity to match, so only single views get one.
        has_ridge = self._is_single & kind["natural"] & dice.chance(0.35)
        depth = where_needed(has_ridge, lambda: self._behind_a_ridge(depth), depth)

        def drifting() -> Tensor:
            return depth * (dice.clouds((4, 5), size) * dice.uniform(0, 0.3)).exp()

        def veil() -> Tensor:
            slope = relative.sqrt() * dice.uniform(0.1, 1.3) + dice.clouds((4, 5), size) * 0.07
            return dice.log_uniform(0.08, 0.45) * slope.exp()

        def smoke() -> Tensor:
            plumes = dice.clouds((2, 2), size).lerp(dice.clouds((3, 4), size), dice.uniform(0.4, 1))
            billows = plumes * 1.2 + dice.clouds((7, 9), size) * dice.log_uniform(0.08, 0.6)
            wisps = dice.clouds((16, 22), size) + dice.clouds((36, 50), size) * 0.4
            unevenness = torch.where(
                dice.chance(0.6), dice.uniform(0.4, 0.9), dice.uniform(0.1, 0.4)
            )
            patches = (billows + wisps * dice.log_uniform(0.015, 0.2)) * unevenness
            thickness = dice.uniform(0.25, 1.8) * (patches + relative * dice.uniform(0, 0.7)).exp()
            thickest = dice.log_uniform(3, 12)
            return (thickness / thickest).tanh() * thickest

        depth = where_needed(kind["natural"] & dice.chance(0.6), drifting, depth)
        depth = where_needed(kind["veil"], veil, where_needed(kind["smoke"], smoke, depth))
        return depth * ~kind["clear"]

    def light(self, clear: Tensor, optical_depth: Tensor) -> Light:
        dice, kind = self._dice, self.kind
        is_dim = torch.where(kind["smoke"], dice.chance(0.4), dice.chance(0.2))
        level = torch.where(is_dim, dice.uniform(0.3, 0.7), dice.uniform(0.62, 1))
        tint = self._red_to_blue * (dice.normal(0.05) - 0.015) + dice.normal(0.012, channels=3)
        tint = (tint * dice.chance(0.75) * (1 + 1.5 * dice.chance(0.2))).exp()
        # Distant hills, and smoke in the shade, are lit by the blue of the sky.
        is_blue = torch.where(kind["smoke"], dice.chance(0.5), dice.chance(0.3))
        skylight = (-self._red_to_blue * dice.uniform(0.05, 0.22) * is_blue).exp()
        dust = self._red_to_blue.clamp(max=0.15) - 0.15
        tint_of_air = tint * (dust * dice.uniform(0.1, 0.6) * dice.chance(0.06)).exp()
        real = (level * tint_of_air * skylight / skylight.amax(2, keepdim=True).sqrt()).clamp(max=1)
        dimming = (level / 0.65).clamp(max=1) ** dice.uniform(0.3, 1)

        brightest = clear.amax((1, 3, 4), keepdim=True).clamp(min=0.5)
        ideal = torch.where(kind["film"] & dice.chance(0.8), brightest, dice.uniform(0.68, 1))
        is_lit = self.is_real | (kind["clear"] & dice.chance(0.5))
        illumination = torch.where(is_lit, dimming * tint ** dice.uniform(0, 0.8), 1)
        shade = dice.uniform(0.75, 1.05) * skylight ** dice.uniform(0, 0.7)
        has_glow = kind["smoke"] | (kind["natural"] & dice.chance(0.65))
        glow = where_needed(has_glow, self._glow, torch.ones_like(level))

        def scattered_often() -> Tensor:
            """That makes thick smoke brighter and whiter than thin."""
            thinness = (-optical_depth / 1.8).exp() - 0.3
            slope = dice.uniform(0, 0.6) + self._red_to_blue * dice.uniform(-0.06, 0.14)
            return glow * (1 - thinness * slope)

        glow = where_needed(kind["smoke"], scattered_often, glow)
        return Light(
            torch.where(self.is_real, real, ideal),
            glow,
            torch.where(kind["smoke"], illumination.sqrt(), illumination),
            torch.where(kind["smoke"], shade * illumination.sqrt(), 1),
        )

    def by_channel(self, optical_depth: Tensor) -> Tensor:
        """Fine haze scatters blue more than red."""
        excess = self._dice.uniform(0, 0.45) * (self._dice.chance(0.4) & self.is_real)
        return optical_depth * (1 - excess * self._red_to_blue)

    def gamma(self) -> Tensor:
        """A camera's tone curve undoes some of the 2.2 with which light is encoded."""
        dice = self._dice
        on_roads = torch.where(self._is_single, 0.7, 0.06) * self.kind["road"]
        is_linear = dice.uniform() < torch.where(self.is_real, 0.72, on_roads)
        return torch.where(is_linear, dice.uniform(1.5, 2.5).clamp(max=2.3), 1)

    @property
    def _red_to_blue(self) -> Tensor:
        return torch.linspace(1, -1, 3, device=self._dice.device).view(3, 1, 1)

    def _distances(self) -> tuple[Tensor, Tensor]:
        """Relative depth in [0, 1], and metric distance with the typical point at 1."""
        crops, dice = self._crops, self._dice
        ordered = crops.disparity_px[..., ::8, ::8].flatten(1).sort().values[:, None, None, None]
        low, high = (
            ordered.narrow(-1, index, 1)
            for index in (ordered.shape[-1] // 100, -1 - ordered.shape[-1] // 100)
        )
        nearness = (crops.disparity_px - low) / (high - low + 0.01)
        relative = relative_depth(nearness, far_over_near=dice.log_uniform(3, 22))

        typical_px = ordered.mean(-1, keepdim=True) + 0.05
        nearer_px = typical_px * dice.log_uniform(0.05, 3) * self._is_deep
        focal_px = crops.frame_width_px * dice.log_uniform(0.5, 1.3)
        metric = ray_distance_m(
            crops.disparity_px + nearer_px,
            crops.off_axis_px,
            focal_px=focal_px,
            baseline_m=(typical_px + nearer_px) / focal_px,
        )
        return relative, metric.clamp(max=200)

    def _behind_a_ridge(self, depth: Tensor) -> Tensor:
        """A sudden step in the haze across the frame, as from one hill to the next."""
        dice = self._dice
        x, y = coordinates(self._size, dice.device)
        skyline = dice.clouds((1, 12), (1, len(x))) * dice.log_uniform(0.003, 0.15)
        tilt = dice.normal(1) * dice.log_uniform(0.02, 4)
        is_behind = y + x * tilt < skyline + dice.uniform(-0.4, 0.6)
        return depth * dice.uniform(0.2, 0.8) + is_behind * dice.uniform(0.25, 1.2)

    def _glow(self) -> Tensor:
        """Without this, the network takes every gradient in a real sky for a scene to recover."""
        dice, size = self._dice, self._size
        x, y = coordinates(size, dice.device)
        drift = dice.clouds((3, 4), size) + dice.clouds((8, 10), size) * dice.uniform(0, 0.4)
        slant = y * dice.normal(1.5) + x * dice.normal(0.7)
        brightness = drift + slant - (x * x + y * y - 0.6) * dice.uniform(0, 1.5)
        hue = brightness * dice.normal(0.15, channels=3)
        hue = hue + (dice.clouds((4, 5), size) + y) * dice.normal(0.1, channels=3)
        outdoors = dice.log_uniform(0.01, 0.1)
        spread = torch.where(self.kind["smoke"], dice.log_uniform(0.025, 0.17), outdoors)
        return ((brightness + hue) * spread).exp()
