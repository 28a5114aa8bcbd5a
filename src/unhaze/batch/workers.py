"""Where a batch's jobs run: on threads here, or on a Dask cluster."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

from unhaze.core.errors import InputError, UnhazeError, missing_extra
from unhaze.core.parallel import Done, Item, available_cores, in_order

_MOST_THREADS = 8
# What the jobs in hand may need together. A larger job runs alone.
MOST_BYTES = 2e9
_CONNECT_TIMEOUT_S, _CLUSTER_JOBS = 10, 256


@dataclass(frozen=True)
class Workers:
    """The default is one thread more than the cores, so that reading and computing overlap."""

    jobs: int = min(available_cores() + 1, _MOST_THREADS)
    cluster: Executor | None = None
    marker: Path | None = None  # a file that every machine of the cluster must see

    def map(
        self,
        work: Callable[[Item], Done],
        items: Iterable[Item],
        bytes_of: Callable[[Item], float] | None = None,
    ) -> Iterator[Done]:
        """In order. `work` travels to a cluster with each item, so it should hold little.

        `bytes_of` gives an item's need of memory, by which threads are held back.
        """
        if self.marker:
            work = partial(_on_a_fit_machine, work, self.marker, metadata.version("unhaze"))
        if bytes_of is None or self.cluster:
            return in_order(work, items, self.jobs, self.cluster)
        return in_order(work, items, self.jobs, share_of=lambda item: bytes_of(item) / MOST_BYTES)


@contextmanager
def open_workers(jobs: int | None, cluster: str | None, output: Path) -> Iterator[Workers]:
    """`cluster` is a scheduler's address, or the file that it wrote. It needs absolute paths."""
    if cluster is None:
        yield Workers(jobs or Workers.jobs)
        return
    try:
        from distributed import Client, KilledWorker
    except ModuleNotFoundError as error:
        raise missing_extra("--cluster", error.name, "cluster") from error

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    place = {"scheduler_file" if Path(cluster).is_file() else "address": cluster}
    try:
        client = Client(**place, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except Exception as error:  # A bad address or file raises whatever it happens to.
        raise InputError(f"{cluster}: no Dask scheduler answers there") from error
    folder = next(path for path in (output, *output.parents) if path.is_dir())
    with client, tempfile.NamedTemporaryFile(dir=folder, prefix=".unhaze-cluster-") as marker:
        try:
            yield Workers(jobs or _CLUSTER_JOBS, client.get_executor(pure=False), Path(marker.name))
        except KilledWorker as error:
            raise UnhazeError(
                f"{cluster}: one job killed worker after worker; give them more memory"
            ) from error
        except CancelledError as error:
            raise UnhazeError(f"{cluster}: went away; run the same command to go on") from error


def _on_a_fit_machine(work: Callable[[Item], Done], marker: Path, version: str, item: Item) -> Done:
    """Otherwise results would be left on a worker's own disk, or differ from worker to worker."""
    if not marker.exists():
        raise UnhazeError(f"{marker.parent}: a worker does not share this folder")
    if (found := metadata.version("unhaze")) != version:
        raise UnhazeError(f"a worker has unhaze {found}, and this machine has {version}")
    return work(item)
