"""Sharing work among the cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

# Below this, starting a thread costs more than it saves.
_LEAST_PIXELS_A_THREAD = 150_000


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(work: Callable[[Item], Done], items: Iterable[Item], workers: int) -> Iterator[Done]:
    """`map` on threads. Stopping early, as Ctrl-C does, drops the items not yet begun."""
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def in_bands(work: Callable[[int, int], None], rows: int, pixels: int) -> None:
    """Call `work(first_row, end_row)` on bands that cover `rows`. It should release the GIL.

    Numba's own thread pool is not used: some of its back ends abort when callers share it between
    threads, and others do not survive a fork.
    """
    count = max(1, min(available_cores(), rows, pixels // _LEAST_PIXELS_A_THREAD))
    own, *others = pairwise(rows * index // count for index in range(count + 1))
    with ThreadPoolExecutor(count) as pool:
        futures = [pool.submit(work, *band) for band in others]
        work(*own)
        for future in futures:
            future.result()
