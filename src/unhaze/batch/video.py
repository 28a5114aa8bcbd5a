"""Dehazing a video file, or a left and a right one."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path

import av
import numpy as np

from unhaze.batch.jobs import Job
from unhaze.batch.outputs import visibility_table
from unhaze.core.encoding import Encoding
from unhaze.core.errors import InputError
from unhaze.core.parallel import Progress
from unhaze.core.result import Result
from unhaze.dehazer import Dehazer
from unhaze.geometry.layout_detection import LayoutDetector
from unhaze.io.clip import Clip
from unhaze.io.encoder import check_codable
from unhaze.io.packing import FLAT, Packing
from unhaze.io.transcode import Track, transcoding
from unhaze.io.video import Video, open_video
from unhaze.io.yuv import YuvFrame
from unhaze.options import Options

# Haze changes slowly, and the network costs as much as coding a small frame.
ESTIMATE_INTERVAL_S = 0.3
_FRAMES_A_CHECK = 10


def dehaze_video(
    job: Job, options: Options, layout: str | None, clip: Clip, progress: Progress
) -> list[str]:
    """Returns its notices."""
    notices: list[str] = []
    with ExitStack() as stack:
        files = [_open_tracks(view.source, stack, notices) for view in job]
        groups = _grouped(files, layout, notices, has_rig=bool(options.rig))
        coders = [
            stack.enter_context(transcoding(videos, view.target, clip))
            for videos, view in zip(files, job, strict=True)
        ]
        tracks = {track.video: track for coder in coders for track in coder.tracks}
        cameras = [
            _Camera([tracks[v] for v in videos], packing, options) for videos, packing in groups
        ]
        record = stack.enter_context(visibility_table(job))
        first = files[0][0]
        total = len(cameras) * round(
            min(first.duration_s - clip.start_s, clip.duration_s) * first.rate
        )
        # In the order of their times, or the muxer would have to hold one track while it waits.
        steps = heapq.merge(*(camera.steps() for camera in cameras), key=lambda step: step[0])
        for time_s, camera, frames in progress(steps, "Frames", total):
            result = camera.dehaze(frames, time_s)
            if camera is cameras[0]:
                record(time_s, result)
        for coder in coders:
            coder.finish()

    notices += [notice for camera in cameras for notice in camera.notices()]
    for view, coder in zip(job, coders, strict=True):
        notices += [f"{view.source}: {notice}" for notice in coder.notices]
    return list(dict.fromkeys(notices))


def _open_tracks(path: Path, stack: ExitStack, notices: list[str]) -> list[Video]:
    """Those that can be dehazed, in the file's order. The one that a player shows must be."""
    main = stack.enter_context(open_video(path))
    check_codable(main)
    videos = []
    for index in main.track_indices:
        try:
            video = (
                main if index == main.stream.index else stack.enter_context(open_video(path, index))
            )
            check_codable(video)
            videos.append(video)
        except InputError as error:
            cause = str(error).removeprefix(f"{path}: ")
            notices.append(f"{path}: its video stream {index} is not dehazed, as it {cause}")
    return videos


def _grouped(
    files: list[list[Video]], layout: str | None, notices: list[str], *, has_rig: bool
) -> list[tuple[list[Video], Packing | None]]:
    """The tracks of each camera: one, which may be packed, or a left and a right."""
    videos, path = files[0], files[0][0].path
    groups: list[tuple[list[Video], Packing | None]] = []
    if len(files) == 2:
        groups = [([v for v in pair if v], None) for pair in zip_longest(*files)]
    elif layout is None and (eyes := _as_eyes(videos, has_rig=has_rig)):
        left, right = (video.stream.index for video in eyes)
        notices.append(f"{path}: stream {left} is taken as the left eye, and {right} as the right")
        groups = [(eyes, None)]
    else:
        for video in videos:
            packing, told = None, ""
            if layout != FLAT:
                packing, told = LayoutDetector.of_video(video).packing(layout, video.stereo_tag())
            notices += [f"{path}: {told}"] if told else []
            groups.append(([video], packing))
    if has_rig and not all(packing or len(videos) == 2 for videos, packing in groups):
        raise InputError(
            f"{path}: seems to show one view, and a calibration needs two;"
            " if each frame holds both, give --layout sbs or --layout tb"
        )
    return groups


def _as_eyes(videos: list[Video], *, has_rig: bool) -> list[Video] | None:
    """Left and right, if these are the two tracks of a stereo camera and not unrelated views."""
    shapes = {(v.first_frame.width, v.first_frame.height, v.display) for v in videos}
    if len(videos) != 2 or len(shapes) != 1 or any(video.stereo_tag() for video in videos):
        return None
    if has_rig:
        return videos
    detector = LayoutDetector.of_tracks(*videos)
    packing, _ = detector.packing("sbs", None)
    if not (packing and detector.is_side_by_side):
        return None
    return videos[::-1] if packing.right_first else videos


class _Camera:
    """The one or two tracks that are dehazed together."""

    def __init__(self, tracks: Sequence[Track], packing: Packing | None, options: Options) -> None:
        self._tracks, self._packing = tracks, packing
        self._names = [str(track.video.path) for track in tracks]
        # Frames come as 16-bit RGB, however dark they are.
        self._encoding = Encoding(bits=16, wraps=tracks[0].video.wraps)
        # A frame whose partner is missing goes through a dehazer of its own eye's.
        self._dehazers: dict[tuple[int, ...], Dehazer] = {
            eyes: Dehazer(options, ESTIMATE_INTERVAL_S) for eyes in ((0,), (1,), (0, 1))
        }
        self._doubts: Counter[str] = Counter()
        self._steps = self._orphans = 0

    def steps(self) -> Iterator[tuple[float, "_Camera", dict[int, av.VideoFrame]]]:
        """Frames by eye. Two are partners if they are under half a frame apart in their films."""
        sources = [track.frames() for track in self._tracks]
        waiting = [next(source, None) for source in sources]
        while any(waiting):
            times_s = [
                frame.time - track.reader.origin_s if frame else math.inf
                for frame, track in zip(waiting, self._tracks, strict=True)
            ]
            limit_s = min(times_s) + 0.5 / self._tracks[0].video.rate
            due = {eye: f for eye, f in enumerate(waiting) if f and times_s[eye] < limit_s}
            yield times_s[min(due)], self, due
            for eye in due:
                waiting[eye] = next(sources[eye], None)

    def dehaze(self, frames: dict[int, av.VideoFrame], time_s: float) -> Result:
        """Change the frames and write them. They are dehazed as shown, as the network expects."""
        tracks, packing = [self._tracks[eye] for eye in frames], self._packing
        planar = [YuvFrame(f, self._tracks[eye].encoder.matrix) for eye, f in frames.items()]
        stored = [frame.to_rgb() for frame in planar]
        hazy = [track.video.display.shown(rgb) for track, rgb in zip(tracks, stored, strict=True)]
        views = packing.split(hazy[0], sharing=True) if packing else hazy
        names = (self._names * 2)[: len(views)]
        encodings = [self._encoding] * len(views)
        results = self._dehazers[tuple(frames)](views, names, time_s=time_s, encodings=encodings)
        clear = [result.image for result in results]
        clear = [packing.join(clear, hazy[0].shape)] if packing else clear
        for number, (track, frame) in enumerate(zip(tracks, frames.values(), strict=True)):
            after = np.ascontiguousarray(track.video.display.stored(clear[number]))
            planar[number].change(stored[number], after)
            track.write(frame)

        self._orphans += len(frames) < len(self._tracks)
        if self._steps % _FRAMES_A_CHECK == 0:
            self._doubts.update(results[0].notices)
        self._steps += 1
        return results[0]

    def notices(self) -> Iterator[str]:
        if self._doubts.total() > math.ceil(self._steps / _FRAMES_A_CHECK) / 2:
            yield f"{self._names[0]}: {self._doubts.most_common(1)[0][0]}"
        if self._orphans:
            alone = f"frames with no partner, which were dehazed alone: {self._orphans}"
            yield f"{self._names[0]}: {alone}"
