"""Dehazing files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from unhaze.batch.jobs import Job
from unhaze.batch.outcomes import Outcome, run_jobs
from unhaze.batch.stills import Still
from unhaze.batch.workers import Workers
from unhaze.core.errors import InputError
from unhaze.core.parallel import Item, Progress
from unhaze.dehazer import Dehazer
from unhaze.io.clip import Clip
from unhaze.io.fingerprint import fingerprint
from unhaze.io.formats import is_video_name
from unhaze.io.images import read_picture
from unhaze.methods.loading import choose
from unhaze.methods.table import Entry
from unhaze.options import Options


def dehaze_files(
    jobs: Sequence[Job],
    options: Options,
    *,
    layout: str | None,
    clip: Clip,
    mask_path: Path | None,
    progress: Progress,
    workers: Workers,
) -> Iterator[Outcome]:
    """One outcome a job, in order."""
    choice = choose(options.method)
    options = replace(options, method=choice.text)
    if workers.cluster:
        progress = _unseen
    else:
        Dehazer(options)
    most_pixels = (choice.entry or Entry).most_megapixels * 1e6
    mask = read_picture(mask_path).pixels if mask_path else None
    settings = fingerprint(replace(options, method=choice.name), choice, layout, mask_path)

    def settings_of(job: Job) -> object:
        # A user's function may rest on other files, which can change unseen.
        return None if choice.function else (settings, is_video_job(job) and clip)

    def dehaze_still(job: Job) -> list[str]:
        still = Still([view.source for view in job], layout, options.bits)
        return still.write(job, still.dehaze(options, mask))

    def dehaze_clip(job: Job) -> list[str]:
        if mask_path or job[0].saved_maps:
            raise InputError(f"{job[0].source}: --mask and --save transmission are for stills")
        from unhaze.batch.video import dehaze_video

        # A video says its own depth, and its frames are scaled up to 16 bits.
        return dehaze_video(job, replace(options, bits=16), layout, clip, progress)

    for are_videos, group in groupby(jobs, is_video_job):
        # A video fills the cores alone, and only this thread hears Ctrl-C.
        team = Workers(1) if are_videos and not workers.cluster else workers
        work = dehaze_clip if are_videos else dehaze_still
        yield from run_jobs(list(group), work, settings_of, team, most_pixels)


def _unseen(items: Iterable[Item], _label: str, _total: int) -> Iterable[Item]:
    return items


def is_video_job(job: Job) -> bool:
    return is_video_name(job[0].source)
