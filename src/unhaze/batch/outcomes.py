"""Running many jobs, each of which may fail alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from unhaze.batch.jobs import Job
from unhaze.batch.workers import Workers
from unhaze.core.errors import UnhazeError
from unhaze.io.atomic import remove_leftovers_of


@dataclass(frozen=True)
class Outcome:
    notices: list[str] = field(default_factory=list)
    problem: str | None = None


def attempt(
    work: Callable[[], list[str]], source: Path, survivable: type[Exception] = UnhazeError
) -> Outcome:
    """`work` returns its notices."""
    try:
        return Outcome(work())
    except survivable as error:
        return Outcome(problem=str(error))
    except MemoryError:
        return Outcome(problem=f"{source}: there is not enough memory for it")


def run_jobs(
    jobs: Sequence[Job], work: Callable[[Job], list[str]], workers: Workers
) -> Iterator[Outcome]:
    """One outcome a job, in order."""
    yield from workers.map(lambda job: attempt(partial(work, job), job[0].source), jobs)
    remove_leftovers_of(target for job in jobs for view in job for target in view.targets)
