"""The folder that a set is built in: it keeps the settings, and each scene as it is finished."""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unhaze.core.errors import InputError, OutputError
from unhaze.core.text import read_settings
from unhaze.datasets.manifest import (
    MANIFEST,
    SETTINGS,
    VERSION,
    Sample,
    read_samples,
    write_samples,
)
from unhaze.io.atomic import atomic_write, remove_leftovers
from unhaze.io.claims import identity
from unhaze.io.folders import list_files


def refuse_inputs_in(folder: Path, inputs: Sequence[Path]) -> None:
    """A build may take over a folder of other files, unless one of them is an input."""
    files = [*inputs, *(path / name for path in inputs for name in list_files(path))]
    read = set(map(identity, files))
    for name in list_files(folder.resolve()):
        if identity(folder / name) in read:
            raise OutputError(f"{folder / name}: is an input; choose a new folder")


@dataclass(frozen=True)
class Slot:
    """One scene's part of a build, which is all that its worker needs to know."""

    folder: Path
    record: Path
    earlier: list[Sample]

    def ensure(
        self, is_current: Callable[[list[Sample]], bool], make: Callable[[], list[Sample]]
    ) -> list[Sample]:
        """Call `make`, unless the earlier samples are current and their files whole."""
        files = {file for sample in self.earlier for file in sample.files.values()}
        are_whole = (file.is_whole(self.folder) for file in files)
        if self.earlier and is_current(self.earlier) and all(are_whole):
            return self.earlier
        write_samples(self.record, samples := make())
        return samples


class Build:
    """Opening one checks that the folder is new, or holds the same build."""

    def __init__(self, folder: Path, settings: dict[str, Any], overwrite: bool) -> None:
        # `new/../set` looks empty until `new` is made.
        folder = folder.resolve() if ".." in folder.parts else folder
        self.folder, self._progress, self._overwrite = folder, folder / ".progress", overwrite
        described = json.loads(json.dumps({"version": VERSION, **settings}))
        try:
            self._check(described)
        except (InputError, OutputError):
            if folder.is_file() or not overwrite:
                raise
            shutil.rmtree(self._progress, ignore_errors=True)
            for name in (MANIFEST, SETTINGS):
                (folder / name).unlink(missing_ok=True)
        if not (folder / SETTINGS).exists():
            with atomic_write(folder / SETTINGS) as temporary:
                temporary.write_text(json.dumps(described, indent=2) + "\n", newline="\n")
        self.earlier: dict[str, list[Sample]] = {}
        for path in [folder / MANIFEST, *self._progress.glob("*.jsonl")]:
            found = defaultdict(list)
            for sample in read_samples(path) if path.exists() else []:
                found[sample.scene].append(sample)
            self.earlier |= found
        remove_leftovers(folder)

    def expect(self, scenes: Sequence[str]) -> set[str]:
        """The earlier scenes that are not among these. If that is all of them, it is a mistake."""
        vanished = self.earlier.keys() - set(scenes)
        if vanished and vanished == self.earlier.keys() and not self._overwrite:
            raise InputError(f"{self.folder}: holds a set of other pictures; choose a new folder")
        return vanished

    def slot(self, scene: str) -> Slot:
        name = hashlib.sha256(ascii(scene).encode()).hexdigest()
        return Slot(self.folder, self._progress / f"{name}.jsonl", self.earlier.get(scene, []))

    def finish(self, samples: Sequence[Sample]) -> None:
        write_samples(self.folder / MANIFEST, samples)
        shutil.rmtree(self._progress, ignore_errors=True)
        remove_leftovers(self.folder)

    def abandon(self) -> None:
        """If nothing was ever made, the next attempt is free to use other settings."""
        if list_files(self.folder) == [Path(SETTINGS)]:
            (self.folder / SETTINGS).unlink()

    def _check(self, settings: dict[str, Any]) -> None:
        path = self.folder / SETTINGS
        if not path.exists():
            if self.folder.is_file() or list_files(self.folder):
                raise OutputError(f"{self.folder}: is not empty; choose a new folder")
            return
        try:
            stored = dict(json.loads(read_settings(path)))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{path}: is damaged") from error
        for name, value in settings.items():
            if stored.get(name) != value:
                raise InputError(
                    f"{self.folder}: was built with {name} {stored.get(name)}, not {value};"
                    " choose a new folder"
                )
