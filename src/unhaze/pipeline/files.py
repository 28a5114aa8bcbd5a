"""Dehazing files."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from unhaze.core.errors import naming
from unhaze.io.images import read_picture
from unhaze.methods.loading import choose
from unhaze.pipeline.arrays import dehaze_views
from unhaze.pipeline.batch import Outcome, run_jobs, write_job
from unhaze.pipeline.jobs import Job
from unhaze.pipeline.options import Options


def dehaze_files(
    jobs: Sequence[Job], options: Options, mask_path: Path | None = None
) -> Iterator[Outcome]:
    choose(options.method).load()
    mask = read_picture(mask_path).pixels if mask_path else None
    return run_jobs(jobs, partial(_dehaze, options=options, mask=mask))


def _dehaze(job: Job, options: Options, mask: np.ndarray | None) -> list[str]:
    pictures = [read_picture(view.source) for view in job]
    names = [str(view.source) for view in job]
    with naming(*names):
        results = dehaze_views([picture.pixels for picture in pictures], names, options, mask)
    images = [result.image for result in results]
    notices = write_job(job, pictures, images, lambda eye: results[eye].transmission)
    if not results[0].found_haze:
        notices.append(f"{names[0]}: no haze found, so it is unchanged")
    return notices
