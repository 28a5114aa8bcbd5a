"""Sharing work among the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from unhaze.core.errors import InputError

Item = TypeVar("Item")
Done = TypeVar("Done")
# Wraps items to show how far work on them has come, given a label and their number.
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]

# Below this, starting a thread costs more than it saves.
_LEAST_PIXELS_A_THREAD = 150_000
_MOST_PENDING, _AHEAD_A_THREAD = 8, 16
_PIXELS_A_STRIP = 100_000


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[Item], Done],
    items: Iterable[Item],
    workers: int,
    pool: Executor | None = None,
    share_of: Callable[[Item], float] = lambda item: 0,
) -> Iterator[Done]:
    """`map` on threads, or in `pool`. Stopping early, as Ctrl-C does, drops what has not begun.

    The shares of the items in hand add up to at most 1, unless there is only one.
    """
    if workers == 1 and pool is None:
        yield from map(work, items)
        return
    # Threads get more than they can start on, so that one slow item does not idle the rest.
    most_pending = workers if pool else _AHEAD_A_THREAD * workers
    pending: deque[Future] = deque()
    shares: dict[Future, float] = {}
    with nullcontext(pool) if pool else ThreadPoolExecutor(workers) as executor:
        try:
            for item in items:
                share = share_of(item)
                while shares and sum(shares.values()) + share > 1:
                    for future in wait(shares, return_when=FIRST_COMPLETED).done:
                        del shares[future]
                pending.append(executor.submit(work, item))
                if share:
                    shares[pending[-1]] = share
                while pending and (pending[0].done() or len(pending) >= most_pending):
                    shares.pop(pending[0], None)
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def or_input_error(work: Callable[[Item], Done]) -> Callable[[Item], Done | InputError]:
    """A bad input gives its error in place of a result, so that the rest of a batch goes on."""

    def attempt(item: Item) -> Done | InputError:
        try:
            return work(item)
        except InputError as error:
            return error

    return attempt


class Background(ThreadPoolExecutor):
    """One thread that does what it is given in order. Its errors come up in the giver's thread."""

    def __init__(self) -> None:
        super().__init__(1)
        self._pending: deque[Future] = deque()

    def put(self, work: Callable[[Item], None], item: Item) -> None:
        self._pending.append(self.submit(work, item))
        self.wait(_MOST_PENDING)

    def wait(self, still_pending: int = 0) -> None:
        while len(self._pending) > still_pending:
            self._pending.popleft().result()


def in_bands(work: Callable[[int, int], None], rows: int, pixels: int) -> None:
    """Call `work(first_row, end_row)` on bands that cover `rows`. It should release the GIL.

    Numba's own thread pool is not used: some of its back ends abort when callers share it between
    threads, and others do not survive a fork.
    """
    count = max(1, min(available_cores(), rows, pixels // _LEAST_PIXELS_A_THREAD))
    own, *others = pairwise(rows * index // count for index in range(count + 1))
    futures = [_helpers(os.getpid()).submit(work, *band) for band in others]
    work(*own)
    # A band that no helper has begun is quicker done here than waited for.
    for band, future in zip(others, futures, strict=True):
        if future.cancel():
            work(*band)
        else:
            future.result()


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """One pool a process, since threads do not survive a fork."""
    return ThreadPoolExecutor(available_cores())


def in_strips(work: Callable[[int, int], Done], rows: int, width: int) -> list[Done]:
    """`work(first_row, end_row)` on strips small enough for NumPy's temporaries to stay in cache.

    The strips do not depend on the number of cores, so neither does a sum over them.
    """
    step = 1 + _PIXELS_A_STRIP // width
    tops, done = range(0, rows, step), {}

    def work_through(first: int, end: int) -> None:
        for top in tops[first:end]:
            done[top] = work(top, min(top + step, rows))

    in_bands(work_through, len(tops), rows * width)
    return [done[top] for top in tops]


def mean_over_strips(values_of: Callable[[int, int], np.ndarray], rows: int, width: int) -> float:
    def total(top: int, end: int) -> float:
        return float(values_of(top, end).mean()) * (end - top)

    return sum(in_strips(total, rows, width)) / rows
