"""Writing what a job has made: its pictures, their maps, and a table of visibility."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from unhaze.batch.jobs import Job, View
from unhaze.core.errors import InputError
from unhaze.core.images import to_uint16
from unhaze.core.result import MAPS, Result
from unhaze.io.atomic import atomic_write
from unhaze.io.images import Output, Picture, write_pictures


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
    maps: Sequence[Mapping[str, np.ndarray]],
) -> list[str]:
    outputs = []
    for eye, view in enumerate(job):
        outputs.append(Output(view.target, images[eye], like=pictures[eye]))
        outputs += map_outputs(view, maps[eye])
    return write_pictures(outputs)


def map_outputs(view: View, maps: Mapping[str, np.ndarray]) -> Iterator[Output]:
    for name in view.saved_maps:
        if name not in maps:
            raise InputError(f"{view.source}: this method has no {name} to save")
        yield Output(view.map_target(name), to_uint16(maps[name], MAPS[name].most))
