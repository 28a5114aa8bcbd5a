"""A data manifest: the folders to train on, with their sources, licences and hashes."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

from unhaze.core.errors import InputError
from unhaze.datasets.manifest import file_hash
from unhaze.io.folders import list_files
from unhaze.io.records import read_records
from unhaze.training.prepare import TrainingPicture, find_sources

VERSION = 1


@dataclass(frozen=True)
class DataFolder:
    folder: str
    source: str
    licence: str
    sha256: str
    # Names in which this pattern finds the same text are frames of one sequence.
    sequence: str | None = None
    is_foggy: bool = False
    left_out: tuple[str, ...] = ()


def folder_hash(folder: Path) -> str:
    """Of the files' own SHA-256 hashes, sorted, a line each."""
    hashes = sorted(file_hash(folder / name) for name in list_files(folder))
    return hashlib.sha256("".join(f"{each}\n" for each in hashes).encode()).hexdigest()


def listed_sources(manifest: Path, root: Path) -> list[TrainingPicture]:
    sources = []
    for entry in read_records(manifest, VERSION, "data folder", _parse):
        folder = root / entry.folder
        found = find_sources([folder], apart_from=root)
        if (sha256 := folder_hash(folder)) != entry.sha256:
            raise InputError(f"{folder}: has the hash {sha256}, not the one in {manifest}")
        for source in found:
            name = source.paths[0].name
            shared = entry.sequence and re.search(entry.sequence, name)
            sequence = f"{entry.folder}/{shared[0]}" if shared else ""
            if name not in entry.left_out:
                sources.append(replace(source, sequence=sequence, is_foggy=entry.is_foggy))
    return sources


def _parse(record: dict) -> DataFolder:
    entry = DataFolder(**record)
    try:
        re.compile(entry.sequence or "")
    except re.error as error:
        raise InputError(f"sequence is not a regular expression: {error}") from error
    return entry
