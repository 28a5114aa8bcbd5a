"""The settings that the API and the command line share."""

from dataclasses import dataclass
from numbers import Real

from unhaze.core.errors import InputError
from unhaze.core.rig import Rig, check_rig

# For each look, the median brightness above which a result is not brightened: for a photo, and
# for a pair, which more often feeds a program than a person.
LOOKS = {"physical": (0.0, 0.0), "natural": (0.3, 0.22), "bright": (1.0, 1.0)}
DEVICES = "cpu", "cuda"


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    strength: float = 1.0
    look: str | None = None  # None is the method's own
    luminance_only: bool = False
    rig: Rig | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        check_rig(self.rig)
        if not isinstance(self.strength, Real) or not 0 <= self.strength <= 1:
            raise InputError(f"strength must be from 0 to 1, not {self.strength!r}")
        if self.device not in DEVICES:
            raise InputError(f"there is no device {self.device!r}; choose {' or '.join(DEVICES)}")
        if self.look is not None and self.look not in LOOKS:
            raise InputError(f"there is no look {self.look!r}; choose from {', '.join(LOOKS)}")
