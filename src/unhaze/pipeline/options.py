"""The settings that the API and the command line share."""

from dataclasses import dataclass
from numbers import Real

from unhaze.core.errors import InputError

# For each look, the median brightness above which a result is not brightened.
LOOKS = {"physical": 0.0, "natural": 0.32, "bright": 1.0}
PHOTO_LOOK, PAIR_LOOK = "natural", "physical"


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    strength: float = 1.0
    look: str = PHOTO_LOOK
    luminance_only: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.strength, Real) or not 0 <= self.strength <= 1:
            raise InputError(f"strength must be from 0 to 1, not {self.strength!r}")
        if self.look not in LOOKS:
            raise InputError(f"there is no look {self.look!r}; choose from {', '.join(LOOKS)}")
