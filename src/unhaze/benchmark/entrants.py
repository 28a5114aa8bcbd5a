"""What is scored: a method that is run here, or a folder of someone's outputs."""

import inspect
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from unhaze.benchmark.data import Case, DataSet
from unhaze.benchmark.protocol import digest, read_rgb8
from unhaze.core.errors import InputError
from unhaze.core.images import check_same_size
from unhaze.dehazer import Dehazer
from unhaze.io.fingerprint import file_hash
from unhaze.io.folders import list_pictures
from unhaze.methods.external import find_function
from unhaze.methods.loading import choose, split_label
from unhaze.methods.table import METHODS
from unhaze.options import Options

CONTROLS = ("input", "levels")
# The row of a stereo set that gives the matcher the clear pair.
CLEAR_ROW = "clear pair"
_MARKED = re.compile(r"(.+)[-_](?!transmission$)[a-z][^_]*", re.IGNORECASE)

# From a case's hazy views to its results, and the seconds that an image took, if that is known.
CaseRunner = Callable[[list[np.ndarray]], tuple[list[np.ndarray], float | None]]


class Runnable:
    def __init__(self, text: str, look: str | None = None, device: str = "cpu") -> None:
        choice = choose(text)
        self.label = self._name = choice.name
        options = Options(choice.text, look=look, device=device)
        self._options = options if choice.weights else replace(options, device="cpu")
        Dehazer(self._options)
        # Only a function's own module is hashed, not the files that it imports.
        self.has_untracked_code = choice.function is not None
        self.record: dict[str, Any] = {"kind": "method", "look": look or choice.look}
        self.record["device"] = self._options.device
        if choice.weights:
            self.record |= {"weights": choice.weights.name, "sha256": file_hash(choice.weights)}
        if choice.function:
            self.record |= {"kind": "function", "function": choice.function}
            module = inspect.getmodule(find_function(choice.function))
            if source := getattr(module, "__file__", None):
                self.record["sha256"] = file_hash(Path(source))

    def stamp(self, case: Case) -> object:
        """Changes whenever the results for `case` may."""
        return self.record, self._name

    def for_case(self, case: Case) -> CaseRunner:
        return partial(self._dehaze, case)

    def _dehaze(self, case: Case, hazy: list[np.ndarray]) -> tuple[list[np.ndarray], float]:
        dehazer, start = Dehazer(self._options), time.perf_counter()
        results = dehazer(hazy, list(map(str, case.hazy)))
        return [result.image for result in results], (time.perf_counter() - start) / len(hazy)


class OutputFolder:
    """Files named as the hazy ones are, in any format, perhaps with a mark such as `_dehazed`."""

    has_untracked_code = False

    def __init__(self, label: str, folder: Path, sets: Sequence[DataSet]) -> None:
        self.label = label
        exact, marked = defaultdict(list), defaultdict(list)
        for name in list_pictures(folder):
            exact[name.stem].append(folder / name)
            if found := _MARKED.fullmatch(name.stem):
                marked[found[1]].append(folder / name)

        self._paths: dict[Path, Path] = {}
        owners: dict[Path, Path] = {}
        for hazy in (path for data in sets for case in data.cases for path in case.hazy):
            output = _closest(hazy, exact[hazy.stem] or marked[hazy.stem], folder)
            if owners.setdefault(output, hazy) != hazy:
                raise InputError(f"{output}: could be the result of {owners[output]} or of {hazy}")
            self._paths[hazy] = output
        self._hashes = {hazy: file_hash(output) for hazy, output in self._paths.items()}
        self.record: dict[str, Any] = {"kind": "folder", "sha256": digest(self._hashes.values())}

    def stamp(self, case: Case) -> object:
        return [self._hashes[path] for path in case.hazy]

    def for_case(self, case: Case) -> CaseRunner:
        return partial(_read_outputs, [(self._paths[path].absolute(), path) for path in case.hazy])


def _read_outputs(
    paths: list[tuple[Path, Path]], hazy: list[np.ndarray]
) -> tuple[list[np.ndarray], None]:
    images = [read_rgb8(output) for output, _ in paths]
    for (output, source), view, image in zip(paths, hazy, images, strict=True):
        check_same_size(image, view, f"{output} and {source}")
    return images, None


Entrant = Runnable | OutputFolder


def _closest(hazy: Path, candidates: list[Path], folder: Path) -> Path:
    """The candidate whose folders are named most like those of `hazy`."""
    if not candidates:
        raise InputError(f"{hazy}: has no result, such as {folder / hazy.stem}.png")
    parts = set(hazy.absolute().parent.parts)
    ranks = {path: len(parts & set(path.relative_to(folder).parts)) for path in candidates}
    top = max(ranks.values())
    best, *rivals = (path for path in candidates if ranks[path] == top)
    if rivals:
        raise InputError(f"{hazy}: its result could be {best} or {rivals[0]}")
    return best


def enter(
    texts: Sequence[str], sets: Sequence[DataSet], look: str | None, device: str
) -> list[Entrant]:
    """The two controls, which no look touches, and then each of `texts`. Labels are unique."""
    entrants: list[Entrant] = [Runnable(name) for name in CONTROLS]
    for text in dict.fromkeys(text for text in texts if text not in CONTROLS):
        label, target = split_label(text)
        folder = Path(target).expanduser()
        if target and folder.is_dir() and (label not in METHODS or _holds_outputs(label, folder)):
            entrants.append(OutputFolder(label, folder, sets))
        else:
            entrants.append(Runnable(text, look, device))
    taken = Counter({CLEAR_ROW: 1})
    for entrant in entrants:
        taken[label := entrant.label] += 1
        entrant.label = label if taken[label] == 1 else f"{label} ({taken[label]})"
    return entrants


def _holds_outputs(name: str, folder: Path) -> bool:
    checkpoint = METHODS[name].checkpoint
    return checkpoint is None or not any(folder.rglob(checkpoint))
