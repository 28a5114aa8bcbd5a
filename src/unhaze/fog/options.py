"""How much fog to add, and of what kind: the settings that the API and the command line share."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from unhaze.core.errors import InputError

# Visibility is the distance at which 5% of the contrast is left.
OPTICAL_DEPTH_AT_VISIBILITY = -math.log(0.05)
DEFAULT_AMOUNT, DEFAULT_AIRLIGHT = 0.5, 0.85


@dataclass(frozen=True)
class Preset:
    betas: tuple[float, ...]
    grey_airlights: tuple[float, float]

    def draw_airlight(self, *keys: object) -> float:
        """Uniform in its range, and the same for the same keys on any machine."""
        digest = hashlib.sha256(ascii(keys).encode()).digest()
        low, high = self.grey_airlights
        return round(low + (high - low) * (int.from_bytes(digest[:6], "big") + 0.5) / 2**48, 9)


PRESETS = {"bidnet": Preset(betas=(0.005, 0.01, 0.02), grey_airlights=(0.7, 1.0))}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise InputError(f"there is no preset {name!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]


@dataclass(frozen=True)
class Weather:
    """At most one of `beta`, `visibility_m` and `amount` sets the density."""

    beta: float | None = None
    visibility_m: float | None = None
    amount: float | None = None
    airlight: float | Sequence[float] | None = None
    linear: bool = False

    def __post_init__(self) -> None:
        if [self.beta, self.visibility_m, self.amount].count(None) < 2:
            raise InputError("give only one of beta, visibility and amount")
        _check("beta", self.beta, 0, 1e6, "0 or more, a metre")
        _check("visibility", self.visibility_m, 1e-6, math.inf, "above 0 metres")
        _check("amount", self.amount, 0, 1 - 1e-9, "from 0 to below 1")
        if len(self.airlight_rgb) != 3:
            raise InputError("airlight must be one grey level, or red, green and blue")
        for level in self.airlight_rgb:
            _check("airlight", level, 0, 1, "from 0 to 1")

    @property
    def airlight_rgb(self) -> tuple[float, ...]:
        light = DEFAULT_AIRLIGHT if self.airlight is None else self.airlight
        levels = tuple(np.ravel(light).tolist())
        return levels * 3 if len(levels) == 1 else levels

    @property
    def beta_per_m(self) -> float | None:
        """None if the density is relative to the scene."""
        return OPTICAL_DEPTH_AT_VISIBILITY / self.visibility_m if self.visibility_m else self.beta

    def check_scale(self, *, is_metric: bool) -> None:
        if self.beta_per_m is not None and not is_metric:
            raise InputError(
                "beta and visibility need metres: give a calibration or a depth, or use amount"
            )

    def with_preset(self, name: str | None, *keys: object) -> "Weather":
        """What is still unset comes from the preset: its middle density, and a drawn airlight."""
        if name is None:
            return self
        preset = find_preset(name)
        has_density = self.beta_per_m is not None or self.amount is not None
        return replace(
            self,
            beta=self.beta if has_density else preset.betas[len(preset.betas) // 2],
            airlight=preset.draw_airlight(*keys) if self.airlight is None else self.airlight,
        )


def _check(name: str, value: object, least: float, most: float, wanted: str) -> None:
    if value is not None and not (isinstance(value, Real) and least <= float(value) <= most):
        raise InputError(f"{name} must be {wanted}, not {value!r}")
