"""Every frame that was considered, with why it was rejected; and the reviewer's decisions."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unhaze.core.errors import InputError
from unhaze.io.records import read_records, write_records

VERSION = 1
CANDIDATES, DECISIONS = "candidates.jsonl", "decisions.jsonl"
PREVIEWS = ("frame", "depth", "hazy")
_ID = re.compile(r"[0-9a-f]{12}/[0-9]{6,12}")


@dataclass(frozen=True)
class Candidate:
    id: str  # its source's key, and its frame number
    source: str
    shot: str
    shot_frames: list[int]  # the first, and the one after the last
    time_s: float
    reasons: list[str]  # none if it is fit to keep

    def __post_init__(self) -> None:
        check_id(self.id)

    def is_kept(self, decisions: dict[str, bool]) -> bool:
        return decisions.get(self.id, not self.reasons)


def check_id(text: str) -> None:
    """An id becomes part of a path."""
    if not _ID.fullmatch(text):
        raise InputError(f"{text!r} is not a frame's id")


def preview_path(folder: Path, frame_id: str, kind: str) -> Path:
    return folder / "review" / f"{frame_id}_{kind}.jpg"


def read_candidates(folder: Path) -> list[Candidate]:
    if not (folder / CANDIDATES).is_file():
        raise InputError(f"{folder}: has no {CANDIDATES}; run `unhaze dataset movies` first")
    return read_records(folder / CANDIDATES, VERSION, "frame", lambda record: Candidate(**record))


def write_candidates(folder: Path, candidates: Iterable[Candidate]) -> None:
    write_records(folder / CANDIDATES, VERSION, map(asdict, candidates))


def read_decisions(folder: Path) -> dict[str, bool]:
    """True to keep a frame and False to reject it, whatever the screening found."""

    def parse(record: dict[str, Any]) -> tuple[str, bool]:
        check_id(record["id"])
        if not isinstance(record["keep"], bool):
            raise TypeError
        return record["id"], record["keep"]

    path = folder / DECISIONS
    return dict(read_records(path, VERSION, "decision", parse)) if path.exists() else {}


def write_decisions(folder: Path, decisions: dict[str, bool]) -> None:
    records = ({"id": frame_id, "keep": keep} for frame_id, keep in sorted(decisions.items()))
    write_records(folder / DECISIONS, VERSION, records)
