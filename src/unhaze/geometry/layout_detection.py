"""Telling from its content whether a frame holds two eyes, and how."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np

from unhaze.geometry.flow import LEAST_SIDE_PX, Flow, checked_flow
from unhaze.geometry.scaling import reduced
from unhaze.io.packing import Packing, StereoTag
from unhaze.io.video import Video

_SAMPLE_FRAMES, _SAMPLE_SIDE_PX = 12, 800
_LEAST_MATCHED_SHARE = 0.3
_DIRECTIONS = "sbs", "tb"


class LayoutDetector:
    """Some RGB uint8 frames of one video, or one photograph, with the flow between their halves."""

    def __init__(
        self, frames: Iterable[np.ndarray], video_pixel_aspect: float | None = None
    ) -> None:
        self._frames = [reduced(frame, _SAMPLE_SIDE_PX / max(frame.shape)) for frame in frames]
        self._pixel_aspect = video_pixel_aspect
        # Flow is slow, and a tag or a given layout leaves one direction or both unasked.
        self._flows = cache(partial(_matching, self._frames))

    @classmethod
    def of_video(cls, video: Video) -> "LayoutDetector":
        return cls(_sample_frames(video), video.pixel_aspect)

    @classmethod
    def of_tracks(cls, first: Video, second: Video) -> "LayoutDetector":
        """Two tracks of one size, as if they were side by side."""
        return cls(map(np.hstack, zip(_sample_frames(first), _sample_frames(second), strict=True)))

    @property
    def is_side_by_side(self) -> bool:
        return bool(self._flows("sbs"))

    @property
    def is_anaglyph(self) -> bool:
        votes = sum(map(_is_anaglyph, self._frames))
        return not any(map(self._flows, _DIRECTIONS)) and votes > len(self._frames) / 2

    def packing(
        self, layout: str | None, tag: StereoTag | None, right_first: bool | None = None
    ) -> tuple[Packing | None, str]:
        """What was asked for beats the tag, which beats the content. With it, a notice of why."""
        if layout:
            packing, told = Packing(layout), "as asked"
        elif tag or any(map(self._flows, _DIRECTIONS)):
            direction = (
                tag.direction if tag else max(_DIRECTIONS, key=lambda d: len(self._flows(d)))
            )
            packing, told = Packing(direction), "by its tag" if tag else "by its content"
            if self._pixel_aspect:
                height, width = self._frames[0].shape[:2]
                packing = Packing.of_shape(direction, self._pixel_aspect * width / height)
        else:
            return None, ""

        if right_first is not None:
            order = "as asked"
        elif tag:
            right_first, order = tag.right_first, "by its tag"
        else:
            lean = np.mean([flow.ground_lean for flow in self._flows(packing.direction)] or 0)
            right_first, order = bool(lean < -0.15), "a guess from where the ground lies"
        first = "right" if right_first else "left"
        told = f"{packing.layout} ({told}), {first} eye first ({order})"
        return replace(packing, right_first=right_first), told


def _sample_frames(video: Video) -> Iterator[np.ndarray]:
    count = min(1 + int(video.duration_s / 3), _SAMPLE_FRAMES)
    return (video.to_rgb(video.frame_near((number + 0.5) / count)) for number in range(count))


def _matching(frames: list[np.ndarray], direction: str) -> list[Flow]:
    """The flows of those frames whose halves show one scene, unless they are too few."""
    flows = []
    for left, right in map(Packing(direction).split, frames):
        if min(left.shape[:2]) >= LEAST_SIDE_PX:
            flow = checked_flow(left, right)
            matched = flow.reliable & (np.abs(flow.row_error_px) < 3)
            if matched.sum() > _LEAST_MATCHED_SHARE * max(flow.textured.sum(), matched.size / 20):
                flows.append(flow)
    return flows if len(flows) > len(frames) / 4 else []


def _is_anaglyph(frame: np.ndarray) -> bool:
    """In one view, edges lie at the same place in every channel. Here red's have moved."""
    edges = cv2.Sobel(frame, cv2.CV_32F, 1, 0).reshape(-1, 3).T
    if edges.std(1).min() < 1:
        return False
    likeness = np.asarray(np.corrcoef(edges))
    return bool(likeness[0, 1] < likeness[1, 2] - 0.25)
