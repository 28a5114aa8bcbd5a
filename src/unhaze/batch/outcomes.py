"""Running many jobs, each of which may fail alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from unhaze.batch.jobs import Job, claim_of
from unhaze.batch.memory import memory_of
from unhaze.batch.workers import Workers
from unhaze.core.errors import UnhazeError
from unhaze.io.atomic import remove_leftovers_of


@dataclass(frozen=True)
class Outcome:
    notices: list[str] = field(default_factory=list)
    problem: str | None = None
    was_done: bool = False  # by an earlier run


def attempt(
    work: Callable[[], list[str] | None], source: Path, survivable: type[Exception] = UnhazeError
) -> Outcome:
    """`work` returns its notices, or None if it found nothing left to do."""
    try:
        notices = work()
        return Outcome(notices or [], was_done=notices is None)
    except survivable as error:
        return Outcome(problem=str(error))
    except OSError as error:
        return Outcome(problem=f"{error.filename or source}: {error.strerror or error}")
    except MemoryError:
        return Outcome(problem=f"{source}: there is not enough memory for it")


def run_jobs(
    jobs: Sequence[Job],
    work: Callable[[Job], list[str]],
    settings_of: Callable[[Job], object],
    workers: Workers,
    most_pixels: float,
) -> Iterator[Outcome]:
    """One outcome a job, in order. Results of the same sources and settings are not made again.

    `most_pixels` is the largest picture that `work` takes, which tells its need of memory.
    """

    def unless_done(job: Job) -> list[str] | None:
        claim = claim_of(job, settings_of(job))
        with claim.logging():
            return None if claim.check() else work(job)

    yield from workers.map(
        lambda job: attempt(partial(unless_done, job), job[0].source),
        jobs,
        lambda job: memory_of((view.source for view in job), most_pixels),
    )
    remove_leftovers_of(target for job in jobs for view in job for target in view.targets)
