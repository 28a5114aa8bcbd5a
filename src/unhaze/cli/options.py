"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, TypeVar

from typer import Option

MapScale = Annotated[
    float | None,
    Option(help="The stored value of one pixel, or metre. [default: 256 for 16-bit disparity]"),
]
Linear = Annotated[bool, Option("--linear", help="Blend light, rather than sRGB values.")]
Sky = Annotated[bool, Option(help="Look for sky. Indoors, a blank white wall may pass for one.")]
Seed = Annotated[int, Option(help="Draws whatever the preset leaves to chance.")]
MaybePath = TypeVar("MaybePath", Path, Path | None)

Jobs = Annotated[
    int | None, Option(min=1, help="Jobs at a time. [default: the cores, plus 1, up to 8]")
]
Cluster = Annotated[
    str | None, Option(help="Run the jobs on this Dask scheduler: its address, or its file.")
]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")]
Browser = Annotated[bool, Option(help="Open the page.")]
Device = Annotated[str, Option(help="Where networks run: cpu or cuda.")]


def as_seen_by(cluster: str | None, path: MaybePath) -> MaybePath:
    """A cluster's workers have current folders of their own."""
    return path.absolute() if cluster and path else path
