"""Dehazing files, several at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from unhaze.core.errors import InputError, UnhazeError
from unhaze.core.parallel import available_cores
from unhaze.io.images import Output, read_picture, write_pictures
from unhaze.methods.table import load_method
from unhaze.pipeline.arrays import dehaze_views
from unhaze.pipeline.jobs import Job
from unhaze.pipeline.options import Options

# Each worker holds a whole job in memory.
_MOST_WORKERS = 8


@dataclass(frozen=True)
class Outcome:
    notices: list[str] = field(default_factory=list)
    problem: str | None = None


def run_jobs(
    jobs: Sequence[Job], options: Options, mask_path: Path | None = None
) -> Iterator[Outcome]:
    """One outcome a job, in order. Reading, computing and writing overlap."""
    load_method(options.method)
    mask = read_picture(mask_path).pixels if mask_path else None
    pool = ThreadPoolExecutor(min(available_cores() + 1, _MOST_WORKERS))
    try:
        yield from pool.map(partial(_attempt, options=options, mask=mask), jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(job: Job, options: Options, mask: np.ndarray | None) -> Outcome:
    try:
        return Outcome(_run(job, options, mask))
    except UnhazeError as error:
        return Outcome(problem=str(error))
    except MemoryError:
        return Outcome(problem=f"{job[0].source}: there is not enough memory to dehaze it")


def _run(job: Job, options: Options, mask: np.ndarray | None) -> list[str]:
    pictures = [read_picture(view.source) for view in job]
    names = [str(view.source) for view in job]
    try:
        results = dehaze_views([picture.pixels for picture in pictures], names, options, mask)
    except InputError as error:
        # A method knows no file names.
        raise (
            error if str(error).startswith(tuple(names)) else InputError(f"{names[0]}: {error}")
        ) from None

    outputs = []
    for view, picture, result in zip(job, pictures, results, strict=True):
        outputs.append(Output(view.target, result.image, like=picture))
        if view.transmission_target:
            levels = np.empty(result.transmission.shape, np.uint16)
            np.multiply(result.transmission, 65535, out=levels, casting="unsafe")
            outputs.append(Output(view.transmission_target, levels))
    notices = write_pictures(outputs)
    if not results[0].found_haze:
        notices.append(f"{names[0]}: no haze found, so it is unchanged")
    return notices
