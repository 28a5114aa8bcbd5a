"""Keeping the default method's estimate steady from frame to frame, with no look ahead.

The estimate is carried along with the picture's motion, and eased towards each new one. A sudden
change starts afresh, which suits a cut or a step in exposure; if the earlier picture soon comes
back, as after a flash, so does its estimate.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import cv2
import numpy as np

from unhaze.auto.estimate import Estimate, Estimator

# Time constants. Haze thins as a camera nears a thing, so in motion a long one would lag.
STILL_S, MOVING_S = 1.5, 0.2
LONGEST_FLASH_S, LONGEST_GAP_S = 0.4, 2.0
_LEAST_JUMP, _JUMP_RATIO = 1.5, 2.5
_MOST_LOST_SHARE = 0.05
# The planes of an estimate that changes nothing.
_NO_HAZE = np.array([1, 0, 0, 0, 0, 1], np.float32)[:, None, None]


@dataclass
class _State:
    shown: Estimate
    latest: Estimate  # the network's last word, carried along as `shown` is
    grey: np.ndarray  # views x h x w uint8, at the size of the planes
    time_s: float
    estimated_s: float
    lost_share: float = 0.0  # of the picture that motion has not explained since then
    lifts: np.ndarray | None = None
    rate: float = 1.0


class TemporalFilter:
    def __init__(self, interval_s: float = 0.0) -> None:
        """The network runs once in `interval_s`, or sooner when motion hides or shows much."""
        self._interval_s = interval_s
        self._state: _State | None = None
        self._before_jump: _State | None = None
        self._jumps: deque[float] = deque(maxlen=15)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)

    def estimate(self, estimate_alone: Estimator, small: np.ndarray, time_s: float) -> Estimate:
        size = small.shape[3] // 2, small.shape[2] // 2
        greys = (cv2.resize(view[1], size, interpolation=cv2.INTER_AREA) for view in small)
        grey = np.stack([cv2.convertScaleAbs(each, alpha=255) for each in greys])
        if state := self._state_to_follow(grey, time_s):
            self._state = self._follow(state, partial(estimate_alone, small), grey, time_s)
        else:
            found = estimate_alone(small)
            self._state = _State(found, found, grey, time_s, time_s)
        return self._state.shown

    def ease_lifts(self, lifts: np.ndarray) -> np.ndarray:
        """The finish's curves, eased as the estimate just was."""
        assert self._state
        before = lifts if self._state.lifts is None else self._state.lifts
        self._state.lifts = before + self._state.rate * (lifts - before)
        return self._state.lifts

    def _state_to_follow(self, grey: np.ndarray, time_s: float) -> _State | None:
        state, earlier = self._state, self._before_jump
        if not (
            state and len(state.grey) == len(grey) and 0 <= time_s - state.time_s < LONGEST_GAP_S
        ):
            self._before_jump = None
            return None
        limit = _LEAST_JUMP + _JUMP_RATIO * float(np.median(self._jumps or [0]))
        self._jumps.append(jump := _distance(state.grey, grey))
        if earlier and time_s - earlier.time_s > LONGEST_FLASH_S:
            earlier = self._before_jump = None
        if earlier and _distance(earlier.grey, grey) < min(limit, jump):
            self._before_jump = None
            return replace(earlier, time_s=state.time_s)
        if jump < limit:
            return state
        self._before_jump = earlier or state
        return None

    def _follow(
        self, state: _State, estimate: Callable[[], Estimate], grey: np.ndarray, time_s: float
    ) -> _State:
        places, speeds_px, lost = zip(*map(self._track, state.grey, grey), strict=True)
        size = state.shown.lights.shape[:1:-1]
        motion = places, [_coarsened(at, size) for at in places]
        carried, doubt = _carried(state.shown, *motion), np.stack(lost)[:, None]
        shown = carried.planes
        lost_share, estimated_s = state.lost_share + float(doubt.mean()), state.estimated_s
        if time_s - estimated_s >= self._interval_s or lost_share > _MOST_LOST_SHARE:
            latest, lost_share, estimated_s = estimate(), 0.0, time_s
        else:
            latest = _carried(state.latest, *motion)

        elapsed_s = time_s - state.time_s
        lag_s = np.interp(speeds_px[0] / max(elapsed_s, 1e-3), [1, 10], [STILL_S, MOVING_S])
        rate = 1 - math.exp(-elapsed_s / lag_s)
        # What has just come into view takes the new estimate, but at the density shown so far.
        old, new = (np.sum((1 - doubt) * (1 - p[:, 5:])) + 1 for p in (shown, latest.planes))
        matched = _NO_HAZE + (latest.planes - _NO_HAZE) * np.float32(np.clip(old / new, 0.8, 1.25))
        shown += doubt * (matched - shown)
        shown += rate * (latest.planes - shown)
        unseen = np.stack([cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in lost])
        share = rate + (1 - rate) * unseen[:, None]
        lights = carried.lights + share * (latest.lights - carried.lights)
        airlights = carried.airlights + rate * (latest.airlights - carried.airlights)
        eased = Estimate(shown, lights, airlights, latest.rows_apart)
        return _State(eased, latest, grey, time_s, estimated_s, lost_share, state.lifts, rate)

    def _track(self, before: np.ndarray, now: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """Where each pixel was, how far most moved, and from 0 to 1 how badly that explains it."""
        flow = self._flow.calc(now, before, None)  # type: ignore[call-overload]
        places = _own_places(now.shape)
        still, moved = (
            cv2.blur(cv2.absdiff(now, earlier).astype(np.float32), (5, 5))
            for earlier in (before, _remap(before, places + flow))
        )
        # Flow in noise or blank sky is arbitrary, and would smear the estimate of a still scene.
        flow = cv2.copyTo(flow, (moved <= 0.8 * still - 0.3).view(np.uint8))
        speed_px = float(np.abs(flow[::4, ::4]).mean()) * 2
        return places + flow, speed_px, ((np.minimum(still, moved) - 3) / 6).clip(0, 1)


@cache
def _own_places(shape: tuple[int, ...]) -> np.ndarray:
    return np.ascontiguousarray(np.indices(shape[::-1], np.float32).T)


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    """In code values, and deaf to anything as small as a lamp."""
    gap = cv2.resize(
        first[0].astype(np.float32) - second[0], (32, 12), interpolation=cv2.INTER_AREA
    )
    return float(np.percentile(np.abs(gap), 75))


def _coarsened(places: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    scale = np.divide(size, places.shape[1::-1], dtype=np.float32)
    return (cv2.resize(places, size, interpolation=cv2.INTER_AREA) + 0.5) * scale - 0.5


def _carried(
    estimate: Estimate, places: Sequence[np.ndarray], coarse: Sequence[np.ndarray]
) -> Estimate:
    planes, lights = (
        np.array([[_remap(p, at) for p in own] for own, at in zip(maps, where, strict=True)])
        for maps, where in ((estimate.planes, places), (estimate.lights, coarse))
    )
    return replace(estimate, planes=planes, lights=lights)


def _remap(plane: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(plane, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
