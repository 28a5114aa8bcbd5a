"""Which files may be replaced: only those that unhaze made from the same source.

Each result has a log in a hidden folder beside it, with a line for each content that unhaze gave
it. A log serves every format alike, leaves the result's bytes alone, and holds only hashes.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from unhaze.core.errors import OutputError
from unhaze.io.fingerprint import fingerprint

LOG_FOLDER = ".unhaze"


@dataclass(frozen=True)
class Origin:
    """What a file is made from, as fingerprints. With no settings, it is made again each time."""

    source: str
    settings: str = ""
    is_trial: bool = False


@dataclass(frozen=True)
class Claim:
    """The files that a piece of work will write."""

    origins: Mapping[Path, Origin]
    overwrite: bool = False
    # Files that the caller knows for its own, if they are from before results had logs.
    adopted: Collection[Path] = ()

    def check(self) -> bool:
        """Raises if a file is in the way. True if each one is already what the work would make."""
        is_done = True
        for path, wanted in self.origins.items():
            found = origin_of(path)
            if found and wanted.is_trial and not found.is_trial:
                raise OutputError(f"{path}: is a whole result; give a trial another name with -o")
            is_adopted = path in self.adopted and not has_log(path)
            if not (is_adopted or (found and found.source == wanted.source)):
                check_free(path, overwrite=self.overwrite)
            is_done &= found == wanted and bool(wanted.settings)
        return is_done

    @contextmanager
    def logging(self) -> Iterator[None]:
        """In this block, `atomic_write` logs these files as it writes them."""
        token = _claim.set(self)
        try:
            yield
        finally:
            _claim.reset(token)


_claim: ContextVar[Claim | None] = ContextVar("claim", default=None)


def check_free(path: Path, *, overwrite: bool) -> None:
    """For a file that is not known to be an earlier result of the same source."""
    if os.path.lexists(_located(path)) and not overwrite:
        raise OutputError(
            f"{path}: would be overwritten, and is not an unchanged result of the same input;"
            " choose another output, or give --overwrite"
        )


def log_origin(path: Path, content: Path) -> None:
    """Call it before `content` becomes `path`: then a kill leaves either content in the log."""
    if (claim := _claim.get()) and (origin := claim.origins.get(path)):
        _log(path).parent.mkdir(exist_ok=True)
        with _log(path).open("a", newline="\n") as log:
            extent = "trial" if origin.is_trial else "whole"
            # The line break leads, to end any line that a full disk cut short.
            log.write(f"\n{fingerprint(content)},{origin.source},{origin.settings},{extent}")


def origin_of(path: Path) -> Origin | None:
    """None if unhaze did not write the file, or it has been changed since."""
    if has_log(path) and _located(path).is_file():
        content = fingerprint(_located(path))
        for line in reversed(_log(path).read_text(errors="replace").split()):
            match line.split(","):
                case [logged, source, settings, extent] if logged == content:
                    return Origin(source, settings, extent == "trial")
    return None


def has_log(path: Path) -> bool:
    return _log(path).is_file()


def identity(path: Path) -> object:
    """Equal for two names of one file, through links and on disks that ignore case."""
    real = Path(os.path.realpath(path))
    if real.exists():
        status = real.stat()
        return status.st_dev, status.st_ino
    return str(real).casefold()


def _located(path: Path) -> Path:
    """`new/../a.jpg` does not exist until `new` is made, but writing it replaces `a.jpg`."""
    return Path(os.path.realpath(path.parent), path.name)


def _log(path: Path) -> Path:
    return _located(path).parent / LOG_FOLDER / fingerprint(path.name)
