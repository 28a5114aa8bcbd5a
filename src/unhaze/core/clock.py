"""The times of a live camera's frames."""

import math
import time
from numbers import Real

from unhaze.core.errors import InputError

# Seconds since 1970 stay below this, and every finer unit is above it.
_LATEST_S = 1e11
# The steps that nanoseconds take at 1 to 1,000 frames a second. A clock that is set from 1970 to
# today takes a longer one.
_NANOSECOND_STEPS = 1e6, 1e9
# A time lapse cannot be told from milliseconds, so repeated steps this long only get a notice.
_LONG_STEP_S = 4.0


class FrameClock:
    """Catches stamps in another unit, which would make each frame look long after the last."""

    def __init__(self) -> None:
        self._stamp_s: float | None = None
        self._long_steps = 0

    def read(self, time_s: float | None) -> float:
        """`time_s`, checked; or now, for None."""
        if time_s is None:
            self._stamp_s, self._long_steps = None, 0
            return time.monotonic()
        if not (isinstance(time_s, Real) and math.isfinite(time_s)):
            raise InputError(f"time_s must be a number of seconds, not {time_s!r}")
        stamp_s = float(time_s)
        step_s = 0 if self._stamp_s is None else stamp_s - self._stamp_s
        self._stamp_s = stamp_s
        if abs(stamp_s) > _LATEST_S or _NANOSECOND_STEPS[0] <= step_s <= _NANOSECOND_STEPS[1]:
            raise InputError(
                f"time_s must be in seconds, and {time_s} looks like nanoseconds or another"
                " small unit"
            )
        self._long_steps = self._long_steps + 1 if step_s >= _LONG_STEP_S else 0
        return stamp_s

    @property
    def notices(self) -> tuple[str, ...]:
        if self._long_steps < 2:
            return ()
        return ("the frames are too far apart to be steadied; is time_s in seconds?",)
