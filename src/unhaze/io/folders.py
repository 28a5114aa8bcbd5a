"""Finding the pictures in folders, and pairing them by name."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from unhaze.core.errors import InputError
from unhaze.core.text import EYE_WORD, eye_in
from unhaze.io.formats import is_picture_name

_MAP_WORD = re.compile(
    r"(?<![a-z])"
    r"(?:(?P<disparity>disp(?:arity|arities|[lr])?)|(?P<depth>depths?)|(?P<nearness>nearness))"
    r"\d?(?=/|$)",
    re.IGNORECASE,
)
_MAP_SUFFIXES = (".npy", ".pfm", ".png", ".tif", ".tiff")
# At the top of a disk, and closed to its users.
_SYSTEM_FOLDERS = ("lost+found", "System Volume Information", "$RECYCLE.BIN")


def natural_key(name: object) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(name))]


def list_files(folder: Path, report: Callable[[str], None] | None = None) -> list[Path]:
    """The names of the files below `folder` that are not hidden, in natural order.

    Links to folders are followed, as data sets are often put together from them. A folder that
    cannot be read is an error, unless there is a `report` to take that line.
    """

    def on_unreadable(error: OSError) -> None:
        line = f"{error.filename}: this folder cannot be read: {error.strerror}"
        if report is None:
            raise InputError(line) from error
        report(line)

    names: list[Path] = []
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises where it may not look.)
        return names
    for top, folders, files in os.walk(folder, onerror=on_unreadable, followlinks=True):
        here = Path(top).relative_to(folder)
        is_loop = Path(top).is_symlink() and any((folder / up).samefile(top) for up in here.parents)
        if is_loop:
            folders[:] = files = []
        folders[:] = [n for n in folders if not n.startswith(".") and n not in _SYSTEM_FOLDERS]
        names += [here / name for name in files if not name.startswith(".")]
    return sorted(names, key=natural_key)


def list_pictures(folder: Path) -> list[Path]:
    return list(filter(is_picture_name, list_files(folder)))


def map_kind(name: Path) -> str | None:
    """What the likes of `7_disp.png` and `depth/7.png` hold, by the last word for a map."""
    words = list(_MAP_WORD.finditer(_stem(name)))
    return words[-1].lastgroup if words else None


def eye_of(name: Path) -> str | None:
    """ "l" or "r", if the last word for an eye in `name` says so."""
    return eye_in(_stem(name))


def without_roles(name: Path) -> str:
    """What a left view, its right view and its map have in common: `a/left/7_L.png` gives `a/7`."""
    text = EYE_WORD.sub("", _MAP_WORD.sub("", _stem(name)))
    return "/".join(filter(None, (part.strip("-_. ") for part in text.split("/"))))


def find_maps(pictures: Iterable[Path], files: Iterable[Path]) -> dict[Path, Path]:
    """For each left view or photograph, the one map among `files` that is named like it."""

    def unless_right(name: Path) -> str:
        is_right = eye_of(name) == "r" or name.stem.lower().endswith("dispr")
        return without_roles(name) + "/right" * is_right

    maps = [name for name in files if name.suffix.lower() in _MAP_SUFFIXES]
    return dict(_pair_by_keys(pictures, maps, [_stem, unless_right]))


def find_pairs(names: Sequence[Path]) -> list[tuple[Path, Path]]:
    """Such as `7_L.jpg` with `7_R.jpg`, or `left/7.png` with `right/7.png`."""
    return pair_by_name(*([name for name in names if eye_of(name) == eye] for eye in "lr"))


def pair_by_name(lefts: Iterable[Path], rights: Iterable[Path]) -> list[tuple[Path, Path]]:
    """The pairs of relative names that have one sure partner.

    Equal names pair first, then names that differ in extension, then names that differ in a word
    for the eye, as `7_L.png` and `7_R.png` do. Position is never used.
    """
    keys = Path.as_posix, _stem, lambda name: EYE_WORD.sub("*", _stem(name))
    return _pair_by_keys(lefts, rights, keys)


def _stem(name: Path) -> str:
    return name.with_suffix("").as_posix()


def _pair_by_keys(
    lefts: Iterable[Path], rights: Iterable[Path], keys: Iterable[Callable[[Path], str]]
) -> list[tuple[Path, Path]]:
    waiting = [dict.fromkeys(lefts), dict.fromkeys(rights)]
    partners = dict.fromkeys(waiting[0], Path())
    for key in keys:
        groups: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
        for eye, names in enumerate(waiting):
            for name in names:
                groups[key(name)][eye].append(name)
        for left, right in groups.values():
            if len(left) == len(right) == 1:
                partners[left[0]] = right[0]
                del waiting[0][left[0]], waiting[1][right[0]]
    return [pair for pair in partners.items() if pair[0] not in waiting[0]]
