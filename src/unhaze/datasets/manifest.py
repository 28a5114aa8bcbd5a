"""`manifest.jsonl`: a line a sample, saying what it was made from, how, and where it lies."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from pathlib import Path, PureWindowsPath
from typing import Any

from unhaze.core.errors import InputError
from unhaze.io.fingerprint import file_hash
from unhaze.io.folders import list_files
from unhaze.io.records import read_records, write_records

VERSION = 1
MANIFEST, SETTINGS = "manifest.jsonl", "unhaze-build.json"
HELD_OUT_SPLITS = ("val", "test")


@dataclass(frozen=True)
class File:
    path: str  # relative, with forward slashes
    sha256: str

    def __post_init__(self) -> None:
        # Windows reads both kinds of slash, so its rules serve for every system.
        path = PureWindowsPath(self.path)
        if path.root or len(path.drive) > 2 or ".." in path.parts or "\0" in self.path:
            raise InputError(f"the path {self.path!r} leads outside the folder")

    @classmethod
    def of(cls, folder: Path, name: Path) -> "File":
        return cls(name.as_posix(), file_hash(folder / name))

    def is_whole(self, folder: Path) -> bool:
        return (folder / self.path).is_file() and file_hash(folder / self.path) == self.sha256


@dataclass(frozen=True)
class Sample:
    id: str
    scene: str  # shared by the densities of one frame
    split: str
    seed: int
    renderer: int
    parameters: dict[str, Any]
    sources: dict[str, File]  # below the source's root
    files: dict[str, File]  # below the set's folder

    def path(self, folder: Path, role: str) -> Path:
        if role not in self.files:
            raise InputError(f"{folder / MANIFEST}: {self.id} has no {role} file")
        return folder / self.files[role].path


def sets_and_other_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The built sets at or below `folder`, and the files outside them: fog is not a source."""
    names = list_files(folder)
    sets = [name.parent for name in names if name.name == SETTINGS]
    return sets, [name for name in names if not any(map(name.is_relative_to, sets))]


def read_set(folder: Path, split: str | None = None) -> list[Sample]:
    """The samples of a finished set: all of them, or those of one split."""
    if not (folder / MANIFEST).is_file():
        is_begun = (folder / SETTINGS).is_file()
        cause = "is unfinished; run its build again" if is_begun else f"has no {MANIFEST}"
        raise InputError(f"{folder}: {cause}")
    samples = read_samples(folder / MANIFEST)
    chosen = [sample for sample in samples if split in (None, sample.split)]
    if not chosen:
        splits = ", ".join(dict.fromkeys(sample.split for sample in samples)) or "no samples"
        raise InputError(f"{folder}: has no {split or 'usable'} split; it has {splits}")
    return chosen


def training_samples(folder: Path) -> list[Sample]:
    samples = [sample for sample in read_set(folder) if sample.split not in HELD_OUT_SPLITS]
    if not samples:
        raise InputError(f"{folder}: has only val and test pairs, which are not trained on")
    return samples


def read_samples(path: Path) -> list[Sample]:
    return read_records(path, VERSION, "sample", _parse)


def _parse(record: dict[str, Any]) -> Sample:
    for group in ("sources", "files"):
        record[group] = {role: File(**file) for role, file in record[group].items()}
    sample = Sample(*(record[field.name] for field in fields(Sample)))
    names = sample.id, sample.scene, sample.split
    if not (all(isinstance(name, str) for name in names) and isinstance(sample.parameters, dict)):
        raise TypeError
    for name, value in sample.parameters.items():
        if not _is_finite(value):
            raise InputError(f"{name} is {value!r}, and must be finite")
    if type(beta := sample.parameters.get("beta", 0)) not in (int, float) or beta < 0:
        raise InputError(f"beta is {beta!r}, and must be a number of 0 or more")
    return sample


def _is_finite(value: object) -> bool:
    """Python's JSON reader takes NaN and Infinity, which JSON does not have."""
    if isinstance(value, dict | list):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


def write_samples(path: Path, samples: Iterable[Sample]) -> None:
    write_records(path, VERSION, map(asdict, samples))
