"""Writing what a job has made: its pictures, their transmission, and a table of visibility."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from unhaze.batch.jobs import Job
from unhaze.core.errors import InputError
from unhaze.core.images import to_uint16
from unhaze.io.atomic import atomic_write
from unhaze.io.images import Output, Picture, write_pictures
from unhaze.result import Result


@contextmanager
def visibility_table(job: Job) -> Iterator[Callable[[float, Result], None]]:
    """Yields a function that adds a frame's row, if the job asks for the table."""
    if job[0].visibility_target is None:
        yield lambda time_s, result: None
        return
    with (
        atomic_write(job[0].visibility_target) as temporary,
        temporary.open("w", newline="\n") as file,
    ):

        def add_row(time_s: float, result: Result) -> None:
            metres = "" if result.visibility_m is None else f"{result.visibility_m:.1f}"
            file.write(f"{time_s:.4f},{metres}\n")

        file.write("time_s,visibility_m\n")
        yield add_row


def write_job(
    job: Job,
    pictures: Sequence[Picture],
    images: Sequence[np.ndarray],
    transmission_of: Callable[[int], np.ndarray | None],
) -> list[str]:
    outputs = []
    for eye, view in enumerate(job):
        outputs.append(Output(view.target, images[eye], like=pictures[eye]))
        if view.transmission_target:
            if (transmission := transmission_of(eye)) is None:
                raise InputError(f"{view.source}: this method has no transmission to save")
            outputs.append(Output(view.transmission_target, to_uint16(transmission)))
    return write_pictures(outputs)
