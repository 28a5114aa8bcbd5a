"""The options that say where work is done."""

from pathlib import Path
from typing import Annotated, TypeVar

from typer import Option

MaybePath = TypeVar("MaybePath", Path, Path | None)

Jobs = Annotated[
    int | None, Option(min=1, help="Jobs at a time. [default: the cores, plus 1, up to 8]")
]
Cluster = Annotated[
    str | None, Option(help="Run the jobs on this Dask scheduler: its address, or its file.")
]
Device = Annotated[str, Option(help="Where networks run: cpu or cuda.")]


def as_seen_by(cluster: str | None, path: MaybePath) -> MaybePath:
    """A cluster's workers have current folders of their own."""
    return path.absolute() if cluster and path else path
