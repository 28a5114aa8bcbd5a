"""Writing files so that a reader sees the whole of one or none of it."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unhaze.core.errors import OutputError
from unhaze.io.claims import log_origin

_TEMPORARY = f".{'[0-9a-f]' * 32}.part"


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a hidden temporary name, which becomes `path` if the block ends without an error."""
    temporary = path.with_name(f".{_mark(path)}{secrets.token_hex(8)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        log_origin(path, temporary)
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        temporary.replace(path)
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def remove_leftovers(folder: Path) -> None:
    """Delete the temporary files that a killed process left below a folder that is ours."""
    for path in folder.rglob(_TEMPORARY):
        path.unlink(missing_ok=True)


def remove_leftovers_of(targets: Iterable[Path]) -> None:
    """The same for these files alone, as another process may be writing beside them."""
    marks = {(target.parent, _mark(target)) for target in targets}
    for folder in {folder for folder, _ in marks}:
        for path in folder.glob(_TEMPORARY):
            if (folder, path.name[1:17]) in marks:
                path.unlink(missing_ok=True)


def _mark(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
