"""Planning a batch: which files go together, and where each result goes."""

import errno
import os
import stat
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from unhaze.core.errors import InputError, OutputError, UnhazeError
from unhaze.core.result import MAPS
from unhaze.io.claims import Claim, Origin, has_log, identity, origin_of
from unhaze.io.fingerprint import fingerprint, program_fingerprint
from unhaze.io.folders import list_files, pair_by_name
from unhaze.io.formats import is_picture_name, is_video_name, writable_name

EYES = ("left", "right")


@dataclass(frozen=True)
class View:
    source: Path
    name: Path  # below the folder that it was found in
    target: Path
    saved_maps: tuple[str, ...]
    visibility_target: Path | None
    overwrite: bool
    is_trial: bool

    def map_target(self, name: str) -> Path:
        return self.target.with_name(f"{self.target.stem}_{name}.png")

    @property
    def targets(self) -> list[Path]:
        maps = map(self.map_target, self.saved_maps)
        return list(filter(None, (self.target, *maps, self.visibility_target)))


# One view, or a left and a right.
Job = tuple[View, ...]


def claim_of(job: Job, settings: object = None) -> Claim:
    """`settings` is all else that the results depend on. With none, they never count as done."""
    sources = [fingerprint(view.source) for view in job]
    made_with = "" if settings is None else fingerprint(settings, sources, program_fingerprint())
    origins = {
        target: Origin(source, made_with, view.is_trial)
        for view, source in zip(job, sources, strict=True)
        for target in view.targets
    }
    return Claim(origins, job[0].overwrite)


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    problems: list[str]  # one line for each input that cannot be a job
    skipped: list[str]  # for each file that is passed over, its extension or another reason


@dataclass(frozen=True)
class _Found:
    path: Path
    name: Path
    folder: Path | None  # the input folder, if it came from one


def plan_jobs(
    inputs: Sequence[Path],
    *,
    right: Path | None = None,
    output: Path | None = None,
    mark: str,
    with_videos: bool = False,
    save: Sequence[str] = (),
    also_read: Sequence[Path] = (),
    overwrite: bool = False,
    is_trial: bool = False,
) -> Plan:
    """Lay out the results of files and folders, so that none lands on a file that must stay.

    With no `output`, a result goes beside its file or folder, with `mark` added to that name.
    `save` names maps, or "visibility". A trial takes only a part of each video.
    """
    search = _Search(output, with_videos)
    sides = [search.find(path) for path in [*inputs, *([right] if right else [])]]
    problems, kept = search.problems, [*also_read, *search.kept]
    if right is None:
        groups: list[tuple[_Found, ...]] = [(found,) for side in sides for found in side]
    elif len(inputs) != 1:
        raise InputError("--right takes one left file or one left folder")
    else:
        groups = _pair(inputs[0], right, sides, problems)

    has_one_result = right is None and len(inputs) == 1 and not os.path.isdir(inputs[0])  # noqa: PTH112
    names_a_file = output is not None and _names_a_file(output, has_one_result=has_one_result)

    def place(found: _Found, eye: str) -> View:
        if output is not None:
            target = output if names_a_file else output / eye / found.name
        elif found.folder:
            target = found.folder.parent / (found.folder.name + mark) / found.name
        else:
            target = found.path.with_stem(found.path.stem + mark)
        target = target if names_a_file else writable_name(target)
        table_path = target.with_name(f"{target.stem}_visibility.csv")
        has_table = "visibility" in save and eye != "right"
        maps = tuple(name for name in MAPS if name in save)
        table, is_part = table_path if has_table else None, is_trial and is_video_name(found.path)
        return View(found.path, found.name, target, maps, table, overwrite, is_part)

    jobs = [tuple(map(place, group, EYES if right else [""])) for group in groups]
    results = _earlier_results(jobs)
    distinct = dict.fromkeys(jobs)
    jobs = [job for job in distinct if identity(job[0].source) not in results]
    skipped = search.skipped + ["made by an earlier run"] * (len(distinct) - len(jobs))
    sources = {identity(found.path) for side in sides for found in side} - results
    jobs = _without_clashes(jobs, sources | set(map(identity, kept)), problems)
    return Plan(jobs, problems, skipped)


def _names_a_file(output: Path, *, has_one_result: bool) -> bool:
    if output.is_dir():
        return False
    if not has_one_result and (is_picture_name(output) or is_video_name(output) or output.exists()):
        raise OutputError(f"{output}: there are several results, so the output must be a folder")
    # A mistyped extension should be refused later, not become the name of a folder.
    return has_one_result and (
        output.suffix[1:].isalpha() or is_video_name(output) or output.exists()
    )


class _Search:
    """Finds the inputs, and accounts for each file that is not one."""

    def __init__(self, output: Path | None, with_videos: bool) -> None:
        self._output = output and Path(os.path.realpath(output))
        self._with_videos = with_videos
        self.problems: list[str] = []
        self.skipped: list[str] = []
        self.kept: list[Path] = []  # originals that are not read, and must still not be replaced

    def find(self, path: Path) -> list[_Found]:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look.)
            return [_Found(path, Path(path.name), None)] if self._is_a_file(path) else []
        folder, known_problems, found = path.resolve(), len(self.problems), []
        has_output = self._output and folder in self._output.parents
        for name in list_files(path, self.problems.append):
            if has_output and self._output in (folder / name).parents:
                # It holds the results of earlier runs.
                self.kept += [] if has_log(path / name) else [path / name]
                self.skipped.append("in the output folder")
            elif is_picture_name(name) or (self._with_videos and is_video_name(name)):
                found += [_Found(path / name, name, folder)] * self._is_a_file(path / name)
            # A broken link of any name may have led to a folder of pictures.
            elif self._status(path / name):
                self.skipped.append(name.suffix.lower() or "no extension")
        if not found and len(self.problems) == known_problems:
            self.problems.append(f"{path}: holds no pictures")
        return found

    def _is_a_file(self, path: Path) -> bool:
        status = self._status(path)
        # Reading a pipe could wait for ever.
        if status and not stat.S_ISREG(status.st_mode):
            self.problems.append(f"{path}: is a pipe or a device, not a file")
            return False
        return status is not None

    def _status(self, path: Path) -> os.stat_result | None:
        try:
            return path.stat()
        except FileNotFoundError:
            cause = "is a link to nothing" if path.is_symlink() else "no such file or folder"
        except OSError as error:
            is_loop = error.errno == errno.ELOOP
            cause = "is a link that leads back to itself" if is_loop else str(error.strerror)
        self.problems.append(f"{path}: {cause}")
        return None


def _pair(
    left: Path, right: Path, contents: list[list[_Found]], problems: list[str]
) -> list[tuple[_Found, ...]]:
    sides = [{found.name: found for found in side} for side in contents]
    if not all(sides):
        return []
    if left.is_dir() != right.is_dir():
        raise InputError(f"{left} and {right}: give two files or two folders")
    if not left.is_dir():
        return [(*sides[0].values(), *sides[1].values())]
    pairs = pair_by_name(*sides)
    for eye, (side, other) in enumerate(zip(sides, (right, left), strict=True)):
        paired = {pair[eye] for pair in pairs}
        problems += [
            f"{found.path}: has no partner of the same name in {other}"
            for name, found in side.items()
            if name not in paired
        ]
    return [(sides[0][left_name], sides[1][right_name]) for left_name, right_name in pairs]


def _earlier_results(jobs: list[Job]) -> set[object]:
    """The inputs that are other inputs' results, as a second `remove *.jpg` names them."""
    views = [view for job in jobs for view in job]
    sources = {identity(view.source) for view in views}
    return {
        identity(target)
        for view in views
        for target in replace(view, saved_maps=tuple(MAPS)).targets
        if identity(target) in sources
        and identity(target) != identity(view.source)
        and (origin := origin_of(target))
        and origin.source == fingerprint(view.source)
    }


def _without_clashes(jobs: list[Job], sources: set[object], problems: list[str]) -> list[Job]:
    writers = defaultdict(set)
    for view in (view for job in jobs for view in job):
        for target in view.targets:
            writers[identity(target)].add(view.source)

    def clash(job: Job) -> str | None:
        for view in job:
            for target in view.targets:
                if identity(target) in sources:
                    return f"{view.source}: its result would overwrite the input {target}"
                if others := writers[identity(target)] - {view.source}:
                    return f"{view.source}: would share the output {target} with {min(others)}"
        try:
            # Sources are hashed here only if something is in the way.
            if any(os.path.lexists(os.path.realpath(t)) for view in job for t in view.targets):
                claim_of(job).check()
        except UnhazeError as error:
            return str(error)
        except OSError as error:
            return f"{error.filename}: {error.strerror}"
        return None

    clashes = [clash(job) for job in jobs]
    problems += filter(None, clashes)
    return [job for job, line in zip(jobs, clashes, strict=True) if line is None]
