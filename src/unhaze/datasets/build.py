"""The folder that a set is built in: it keeps the settings, and each scene as it is finished."""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from unhaze.core.errors import InputError, OutputError
from unhaze.datasets.manifest import (
    MANIFEST,
    SETTINGS,
    VERSION,
    File,
    Sample,
    read_samples,
    write_samples,
)
from unhaze.io.atomic import remove_leftovers, replacing
from unhaze.io.folders import list_files


class Build:
    """Opening one checks that the folder is new, or holds the same build."""

    def __init__(self, folder: Path, settings: dict[str, Any], scenes: Sequence[str]) -> None:
        self.folder, self._scenes, self._progress = folder, scenes, folder / ".progress"
        self._claim(json.loads(json.dumps({"version": VERSION, **settings})))
        self._earlier: dict[str, list[Sample]] = {}
        for path in [folder / MANIFEST, *self._progress.glob("*.jsonl")]:
            found = defaultdict(list)
            for sample in read_samples(path) if path.exists() else []:
                found[sample.scene].append(sample)
            self._earlier |= found
        self.vanished = self._earlier.keys() - set(scenes)
        if self._earlier and self.vanished == self._earlier.keys():
            raise InputError(f"{folder}: holds a set made from other pictures; choose a new folder")
        remove_leftovers(folder)
        self._done: dict[str, list[Sample]] = {}

    def ensure(
        self, scene: str, sources: dict[str, File], count: int, make: Callable[[], list[Sample]]
    ) -> None:
        """Call `make`, unless the scene's `count` samples are whole and their sources unchanged."""
        samples = self._earlier.get(scene, [])
        files = {file for sample in samples for file in sample.files.values()}
        if not (
            len(samples) == count
            and samples[0].sources == sources
            and all(file.is_whole(self.folder) for file in files)
        ):
            samples = make()
            name = hashlib.sha256(ascii(scene).encode()).hexdigest()
            write_samples(self._progress / f"{name}.jsonl", samples)
        self._done[scene] = samples

    def finish(self) -> list[Sample]:
        """Write the manifest, in an order that does not depend on which worker was first."""
        samples = [sample for scene in self._scenes for sample in self._done.get(scene, [])]
        if samples:
            write_samples(self.folder / MANIFEST, samples)
            shutil.rmtree(self._progress, ignore_errors=True)
        elif not self._earlier:
            # Nothing was made, so the next attempt is free to use other settings.
            (self.folder / SETTINGS).unlink()
        return samples

    def _claim(self, settings: dict[str, Any]) -> None:
        path = self.folder / SETTINGS
        if not path.exists():
            if self.folder.is_file() or list_files(self.folder):
                raise OutputError(f"{self.folder}: is not empty; choose a new folder")
            with replacing(path) as temporary:
                temporary.write_text(json.dumps(settings, indent=2) + "\n", newline="\n")
            return
        try:
            stored = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{path}: is damaged") from error
        for name, value in settings.items():
            if stored.get(name) != value:
                raise InputError(
                    f"{self.folder}: was built with {name} {stored.get(name)}, not {value};"
                    " choose a new folder"
                )
