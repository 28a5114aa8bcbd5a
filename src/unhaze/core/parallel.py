"""Sharing a pass over an image among the cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

# Below this, starting a thread costs more than it saves.
_LEAST_PIXELS_A_THREAD = 150_000


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
