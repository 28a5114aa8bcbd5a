"""The layouts and eye orders that the user has settled, which later builds keep."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from unhaze.core.errors import InputError
from unhaze.datasets.films.sources import PairSource
from unhaze.io.packing import Packing
from unhaze.io.records import read_records, write_records

VERSION, SETTLED = 1, "settled.jsonl"


@dataclass(frozen=True)
class Settled:
    """None leaves it to the source's tag or content."""

    layout: str | None = None
    right_first: bool | None = None

    def over(self, earlier: "Settled") -> "Settled":
        right_first = earlier.right_first if self.right_first is None else self.right_first
        return Settled(self.layout or earlier.layout, right_first)


@dataclass(frozen=True)
class Asked:
    """What one command settles: for all its sources, and for some files or folders alone."""

    for_all: Settled = Settled()
    right_first_in: Mapping[Path, bool] = field(default_factory=dict)

    def check(self, sources: Sequence[PairSource]) -> None:
        for path in self.right_first_in:
            if not any(_lies_in(source, path) for source in sources):
                raise InputError(f"{path}: is given an eye order, but is not among the sources")

    def of(self, source: PairSource) -> Settled:
        """The innermost path that holds the source decides."""
        paths = [path for path in self.right_first_in if _lies_in(source, path)]
        innermost = max(paths, key=lambda path: len(path.resolve().parts), default=None)
        alone = Settled(right_first=self.right_first_in[innermost] if innermost else None)
        return alone.over(self.for_all)


def _lies_in(source: PairSource, path: Path) -> bool:
    """A folder may hold a link to the source, or the source itself."""
    places = (place.resolve() for own in source.paths for place in (own, *own.parents))
    return path.resolve() in places


def read_settled(folder: Path) -> dict[str, Settled]:
    """By each source's key."""

    def parse(record: dict[str, Any]) -> tuple[str, Settled]:
        key, layout, right_first = record["key"], record["layout"], record["right_first"]
        if not (isinstance(key, str) and isinstance(right_first, bool | None)):
            raise TypeError
        return key, Settled(layout and Packing(layout).layout, right_first)

    path = folder / SETTLED
    return dict(read_records(path, VERSION, "source", parse)) if path.exists() else {}


def write_settled(folder: Path, settled: Mapping[str, Settled]) -> None:
    records = [{"key": key, **asdict(s)} for key, s in sorted(settled.items()) if s != Settled()]
    if records:
        write_records(folder / SETTLED, VERSION, records)
