"""Finding the pictures in folders, and pairing them by name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from unhaze.io.formats import is_picture_name

_EYE_WORD = re.compile(r"left|right|(?<![a-z0-9])[lr](?![a-z0-9])", re.IGNORECASE)


def list_pictures(folder: Path) -> list[Path]:
    """Every picture below `folder` that is not hidden, in natural order."""

    def natural(path: Path) -> list[str]:
        return [
            part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))
        ]

    def is_hidden(path: Path) -> bool:
        return any(part.startswith(".") for part in path.relative_to(folder).parts)

    found = (path for path in folder.rglob("*") if is_picture_name(path) and not is_hidden(path))
    return sorted((path for path in found if not path.is_dir()), key=natural)


def eye_of(name: Path) -> str | None:
    """ "l" or "r", if the last word for an eye in `name` says so."""
    words = _EYE_WORD.findall(name.with_suffix("").as_posix())
    return words[-1][0].lower() if words else None


def pair_by_name(
    lefts: Iterable[Path], rights: Iterable[Path]
) -> tuple[list[tuple[Path, Path]], list[Path]]:
    """Pairs of relative names, and the names left without one sure partner.

    Equal names pair first, then names that differ in extension, then names that differ in a word
    for the eye, as `7_L.png` and `7_R.png` do. Position is never used.
    """
    keys = [
        Path.as_posix,
        lambda name: name.with_suffix("").as_posix(),
        lambda name: _EYE_WORD.sub("*", name.with_suffix("").as_posix()),
    ]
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
    return [pair for pair in partners.items() if pair[0] not in waiting[0]], [
        *waiting[0],
        *waiting[1],
    ]
