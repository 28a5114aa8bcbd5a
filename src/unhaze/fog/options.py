"""How much fog to add, and of what kind: the settings that the API and the command line share."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from unhaze.core.errors import InputError
from unhaze.fog.kinds import KINDS

# Visibility is the distance at which 5% of the contrast is left.
OPTICAL_DEPTH_AT_VISIBILITY = -math.log(0.05)
DEFAULT_AMOUNT, DEFAULT_AIRLIGHT = 0.5, 0.85


PRESETS = ("bidnet", "lsfd")
BIDNET_BETAS, BIDNET_AIRLIGHTS = (0.005, 0.01, 0.02), (0.7, 1.0)
LSFD_BETAS, LSFD_DENSITIES = (1.0, 2.5), 5


def draw(span: tuple[float, float], *keys: object) -> float:
    """Uniform in `span`, and the same for the same keys on any machine."""
    digest = hashlib.sha256(ascii(keys).encode()).digest()
    share = (int.from_bytes(digest[:6], "big") + 0.5) / 2**48
    return round(span[0] + (span[1] - span[0]) * share, 9)


@dataclass(frozen=True)
class Relative:
    """LSFD's law, under which depth runs from 0 to 1 and beta has no unit."""

    far_over_near: float = 10.0
    blur_px: float = 1.5  # the Gaussian's sigma at the far end
    airlight_percentile: float = 100.0

    def __post_init__(self) -> None:
        _check("the far to near ratio", self.far_over_near, 1, 1e6, "1 or more")
        _check("blur", self.blur_px, 0, 100, "from 0 to 100 pixels")
        _check("the airlight's percentile", self.airlight_percentile, 0, 100, "from 0 to 100")


@dataclass(frozen=True)
class Weather:
    """At most one of `beta`, `visibility_m` and `amount` sets the density."""

    beta: float | None = None
    visibility_m: float | None = None
    amount: float | None = None
    airlight: float | Sequence[float] | None = None
    linear: bool = False
    relative: Relative | None = None
    kind: str = "plain"
    noise_seed: int = 0

    def __post_init__(self) -> None:
        if [self.beta, self.visibility_m, self.amount].count(None) < 2:
            raise InputError("give only one of beta, visibility and amount")
        if self.kind not in KINDS:
            raise InputError(f"there is no kind {self.kind!r}; choose from {', '.join(KINDS)}")
        _check("beta", self.beta, 0, 1e6, "0 or more")
        _check("visibility", self.visibility_m, 1e-6, math.inf, "above 0 metres")
        _check("amount", self.amount, 0, 1 - 1e-9, "from 0 to below 1")
        if self.airlight is not None and len(self.airlight_rgb) != 3:
            raise InputError("airlight must be one grey level, or red, green and blue")
        for level in self.airlight_rgb:
            _check("airlight", level, 0, 1, "from 0 to 1")

    @property
    def airlight_rgb(self) -> tuple[float, ...]:
        """Empty if it is left to the scene."""
        levels = () if self.airlight is None else tuple(np.ravel(self.airlight).tolist())
        return levels * 3 if len(levels) == 1 else levels

    @property
    def density(self) -> float | None:
        """Beta, or None if an amount sets it."""
        return OPTICAL_DEPTH_AT_VISIBILITY / self.visibility_m if self.visibility_m else self.beta

    def check_scale(self, *, is_metric: bool) -> None:
        if self.relative and self.visibility_m:
            raise InputError("the lsfd preset has no metres; use beta or amount")
        if self.density is not None and not (is_metric or self.relative):
            raise InputError(
                "beta and visibility need metres: give a calibration or a depth, or use amount"
            )

    def with_preset(self, name: str | None, blur_px: float | None, *keys: object) -> "Weather":
        """What is still unset comes from the preset, drawn by `keys`."""
        if name not in (None, *PRESETS):
            raise InputError(f"there is no preset {name!r}; choose from {', '.join(PRESETS)}")
        if blur_px is not None and name != "lsfd":
            raise InputError("only the lsfd preset blurs")
        seeded = replace(self, noise_seed=int(draw((0, 2**31), "noise", *keys)))
        has_density = self.density is not None or self.amount is not None
        if name == "lsfd":
            law = Relative() if blur_px is None else Relative(blur_px=blur_px)
            beta = self.beta if has_density else draw(LSFD_BETAS, *keys)
            return replace(seeded, beta=beta, relative=law)
        if name == "bidnet":
            airlight = draw(BIDNET_AIRLIGHTS, *keys) if self.airlight is None else self.airlight
            return replace(
                seeded, beta=self.beta if has_density else BIDNET_BETAS[1], airlight=airlight
            )
        return seeded


def _check(name: str, value: object, least: float, most: float, wanted: str) -> None:
    if value is not None and not (isinstance(value, Real) and least <= float(value) <= most):
        raise InputError(f"{name} must be {wanted}, not {value!r}")
