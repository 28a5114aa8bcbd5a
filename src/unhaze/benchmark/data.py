"""Finding test sets: those that unhaze built, and folders of hazy and clear pictures."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unhaze.core.errors import InputError
from unhaze.datasets.manifest import Sample, read_set, sets_and_other_files, training_samples
from unhaze.io.formats import is_picture_name

_FOLDERS = {
    **dict.fromkeys(("hazy", "haze", "foggy", "synthetic", "simu", "input"), "hazy"),
    **dict.fromkeys(
        ("clear", "clean", "gt", "groundtruth", "ground_truth", "original", "img", "target"),
        "clear",
    ),
}
_ENDINGS = {"hazy": "hazy", "haze": "hazy", "gt": "clear", "clear": "clear", "rgb": "clear"}
_ENDING = re.compile(rf"(.+)[-_]({'|'.join(_ENDINGS)})", re.IGNORECASE)
# With more values than this, the end of a name is not a density.
_MOST_DENSITIES = 20
# In place of a split's name: every split that is not held out.
FOR_TRAINING = "for training"
_Roles = dict[str, list[Path]]


@dataclass(frozen=True)
class Case:
    """One hazy picture, or a left and a right, with the truth of each."""

    name: str
    scene: str
    density: str | None
    hazy: tuple[Path, ...]
    clear: tuple[Path, ...]
    sample: Sample | None = None


@dataclass(frozen=True)
class DataSet:
    name: str
    folder: Path
    cases: list[Case]
    split: str | None = None


def find_sets(
    roots: Sequence[Path], split: str | None, report: Callable[[str], None]
) -> list[DataSet]:
    found: dict[Path, DataSet] = {}
    for root in roots:
        if not root.is_dir():
            raise InputError(f"{root}: no such folder")
        built, others = sets_and_other_files(root)
        sets = [_built_set(root / folder, split) for folder in built]
        sets += _paired_sets(root, list(filter(is_picture_name, others)), report)
        if not sets:
            raise InputError(
                f"{root}: holds no test set; looked for manifest.jsonl, for hazy/ beside clear/"
                " or GT/, and for NAME_hazy beside NAME_GT"
            )
        found |= {data.folder.resolve(): data for data in sets}
    return [replace(data, name=_shortest_name(path, list(found))) for path, data in found.items()]


def _shortest_name(folder: Path, folders: list[Path]) -> str:
    depth = 1
    while sum(other.parts[-depth:] == folder.parts[-depth:] for other in folders) > 1:
        depth += 1
    return Path(*folder.parts[-depth:]).as_posix()


def _built_set(folder: Path, split: str | None) -> DataSet:
    """With no split named, the validation split is scored, or else the test split, or else all."""
    if split == FOR_TRAINING:
        samples, split = training_samples(folder), None
    else:
        samples = read_set(folder, split)
    splits = {sample.split for sample in samples}
    split = split or next((name for name in ("val", "test") if name in splits), None)
    cases = [
        Case(
            sample.id,
            str(sample.parameters.get("shot", sample.scene)),
            _density(sample.parameters),
            (sample.path(folder, "left_foggy"), sample.path(folder, "right_foggy")),
            (sample.path(folder, "left_clear"), sample.path(folder, "right_clear")),
            sample,
        )
        for sample in samples
        if split in (None, sample.split)
    ]
    return DataSet(folder.name, folder, cases, split or "+".join(sorted(splits)))


def _density(parameters: dict[str, Any]) -> str:
    """A film's haze has any beta at all, so it is grouped in steps of a half."""
    beta = parameters.get("beta")
    if "shot" not in parameters or not isinstance(beta, float):
        return str(beta)
    return f"{beta // 0.5 / 2:.1f} to {beta // 0.5 / 2 + 0.5:.1f}"


def hazy_with_truth(paths: Sequence[Path]) -> Path | None:
    """The first of `paths` that is named as hazy, and has a clear partner among them."""
    for roles in _by_role(Path(), paths)[0].values():
        truths = set(map(_words, roles["clear"]))
        for path in (path for path in roles["hazy"] if _truth_key(path, truths)):
            return path
    return None


def _by_role(root: Path, names: Sequence[Path]) -> tuple[dict[Path, _Roles], list[Path]]:
    """The hazy and the clear pictures of each set's folder, and the names that are neither."""
    groups: dict[Path, _Roles] = defaultdict(lambda: defaultdict(list))
    others = []
    for name in names:
        depths = [i for i, folder in enumerate(name.parts[:-1]) if folder.lower() in _FOLDERS]
        if depths:
            role = _FOLDERS[name.parts[depths[-1]].lower()]
            groups[Path(*name.parts[: depths[-1]])][role].append(root / name)
        elif ending := _ENDING.fullmatch(name.stem):
            groups[name.parent][_ENDINGS[ending[2].lower()]].append(root / name)
        else:
            others.append(name)
    return groups, others


def _paired_sets(root: Path, names: list[Path], report: Callable[[str], None]) -> Iterator[DataSet]:
    groups, others = _by_role(root, names)
    if others and groups:
        report(f"{root}: pictures neither hazy nor clear, such as {others[0]}: {len(others)}")
    for folder, roles in groups.items():
        cases = _pair(root / folder, roles["hazy"], roles["clear"])
        yield DataSet(folder.name, root / folder, cases)


def _pair(folder: Path, hazy: list[Path], clear: list[Path]) -> list[Case]:
    """A hazy name is its truth's, perhaps with parameters: `0001_0.8_0.2.jpg` for `0001.png`."""
    truths = defaultdict(list)
    for path in clear:
        truths[_words(path)].append(path)
    cases = []
    for path in hazy:
        words, inner = _words(path), path.relative_to(folder).parts[1:-1]
        key = _truth_key(path, truths)
        if key is None:
            place = clear[0].parent if clear else folder / "clear"
            raise InputError(f"{path}: has no clear partner, such as {place / words[0]}.png")
        rivals = truths[key]
        rivals = [r for r in rivals if r.relative_to(folder).parts[1:-1] == inner] or rivals
        if len(rivals) > 1:
            raise InputError(f"{path}: its partner could be {rivals[0]} or {rivals[1]}")
        name, scene = (file.relative_to(folder).as_posix() for file in (path, rivals[0]))
        cases.append(Case(name, scene, words[-1] if words != key else None, (path,), (rivals[0],)))

    used = {case.clear[0] for case in cases}
    for path in (path for path in clear if path not in used):
        place = hazy[0].parent if hazy else folder / "hazy"
        raise InputError(
            f"{path}: has no hazy partner, such as {place / '_'.join(_words(path))}.png"
        )
    if len({case.density for case in cases}) > _MOST_DENSITIES:
        return [replace(case, density=None) for case in cases]
    return cases


def _truth_key(hazy: Path, truths: Container[tuple[str, ...]]) -> tuple[str, ...] | None:
    words = _words(hazy)
    return next((words[:n] for n in range(len(words), 0, -1) if words[:n] in truths), None)


def _words(path: Path) -> tuple[str, ...]:
    ending = _ENDING.fullmatch(path.stem)
    return tuple((ending[1] if ending else path.stem).split("_"))
