"""Dehazing a video file, or a left and a right one."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import av
import numpy as np

from unhaze.batch.jobs import Job
from unhaze.batch.outputs import visibility_table
from unhaze.core.errors import InputError
from unhaze.core.parallel import Progress
from unhaze.core.result import Result
from unhaze.dehazer import Dehazer
from unhaze.geometry.layout_detection import LayoutDetector
from unhaze.io.clip import Clip
from unhaze.io.packing import FLAT, Packing
from unhaze.io.transcode import Transcoder, transcoding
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
    names = [str(view.source) for view in job]
    with ExitStack() as stack:
        videos = [stack.enter_context(open_video(view.source)) for view in job]
        packing, told = _packing(videos, layout)
        if options.rig and not (packing or len(job) == 2):
            raise InputError(f"{names[0]}: shows one view, and a calibration needs two")
        coders = [
            stack.enter_context(transcoding(video, view.target, clip))
            for video, view in zip(videos, job, strict=True)
        ]
        record = stack.enter_context(visibility_table(job))
        # A frame whose partner is missing goes through a dehazer of its own eye's.
        dehazers = {eyes: Dehazer(options, ESTIMATE_INTERVAL_S) for eyes in ((0,), (1,), (0, 1))}
        doubts: Counter[str] = Counter()
        checks = orphans = 0
        total = round(min(videos[0].duration_s - clip.start_s, clip.duration_s) * videos[0].rate)
        for number, frames in enumerate(progress(_in_step(coders, videos), "Frames", total)):
            first = min(frames)
            time_s = frames[first].time - videos[first].start_s
            planar = [YuvFrame(frame, coders[eye].matrix) for eye, frame in frames.items()]
            dehazer = dehazers[tuple(frames)]
            result = _dehaze_frames(planar, frames[first], packing, dehazer, names, time_s)
            for eye, frame in frames.items():
                coders[eye].write(frame)
            record(time_s, result)
            orphans += len(frames) < len(job)
            if number % _FRAMES_A_CHECK == 0:
                doubts.update(result.notices)
                checks += 1
        for coder in coders:
            coder.finish()

    notices = [told] if told else []
    notices += [doubts.most_common(1)[0][0]] if doubts.total() > checks / 2 else []
    notices += [f"frames with no partner, which were dehazed alone: {orphans}"] if orphans else []
    return [f"{names[0]}: {notice}" for notice in notices] + [
        f"{name}: {notice}"
        for name, coder in zip(names, coders, strict=True)
        for notice in coder.notices
    ]


def _packing(videos: Sequence[Video], layout: str | None) -> tuple[Packing | None, str]:
    tags = [video.stereo_tag() for video in videos]
    if len(videos) == 2 or layout == FLAT:
        return None, ""
    return LayoutDetector.of_video(videos[0]).packing(layout, tags[0])


def _in_step(
    coders: Sequence[Transcoder], videos: Sequence[Video]
) -> Iterator[dict[int, av.VideoFrame]]:
    """Frames by eye. Two are partners if they are under half a frame apart in their films."""
    sources = [coder.frames() for coder in coders]
    waiting = [next(source, None) for source in sources]
    while any(waiting):
        times_s = [
            f.time - v.start_s if f else math.inf for f, v in zip(waiting, videos, strict=True)
        ]
        limit_s = min(times_s) + 0.5 / videos[0].rate
        due = {eye: frame for eye, frame in enumerate(waiting) if frame and times_s[eye] < limit_s}
        yield due
        for eye in due:
            waiting[eye] = next(sources[eye], None)


def _dehaze_frames(
    planar: list[YuvFrame],
    first: av.VideoFrame,
    packing: Packing | None,
    dehazer: Dehazer,
    names: list[str],
    time_s: float,
) -> Result:
    """Change the frames in place. They are dehazed upright, as the network expects."""
    turns = round(first.rotation / 90) % 4
    stored = [frame.to_rgb() for frame in planar]
    hazy = [np.rot90(rgb, turns) for rgb in stored]
    views = packing.split(hazy[0], sharing=True) if packing else hazy
    results = dehazer(views, (names * 2)[: len(views)], time_s=time_s)
    clear = [result.image for result in results]
    clear = [packing.join(clear, hazy[0].shape)] if packing else clear
    for frame, before, after in zip(planar, stored, clear, strict=True):
        frame.change(before, np.ascontiguousarray(np.rot90(after, -turns)))
    return results[0]
