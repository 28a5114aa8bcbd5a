"""The settings that the API and the command line share."""

from dataclasses import dataclass
from numbers import Real

from unhaze.core.errors import InputError
from unhaze.core.rig import Rig, check_rig
from unhaze.core.white import check_bits

LOOKS = "physical", "natural", "bright"
DEVICES = "cpu", "cuda"


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    strength: float = 1.0
    look: str | None = None  # None is the method's own
    luminance_only: bool = False
    rig: Rig | None = None
    device: str = "cpu"
    denoise: float = 1.0
    bits: int | None = None  # of 16-bit pictures; None is told from the values

    def __post_init__(self) -> None:
        check_bits(self.bits)
        check_rig(self.rig)
        for name, value in {"strength": self.strength, "denoise": self.denoise}.items():
            if not isinstance(value, Real) or not 0 <= value <= 2:
                raise InputError(f"{name} must be from 0 to 2, not {value!r}")
        if self.device not in DEVICES:
            raise InputError(f"there is no device {self.device!r}; choose {' or '.join(DEVICES)}")
        if self.look is not None and self.look not in LOOKS:
            raise InputError(f"there is no look {self.look!r}; choose from {', '.join(LOOKS)}")
