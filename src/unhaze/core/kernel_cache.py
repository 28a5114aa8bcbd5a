"""Somewhere for Numba to keep compiled kernels, where it has no place of its own.

Numba refuses to define a cached kernel unless it can write to `NUMBA_CACHE_DIR`, beside the source,
or to the user's cache. A container's non-root user often has none of those.
"""

import os
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_SETTING = "NUMBA_CACHE_DIR"
# A container whose whole disk is read-only still has this.
_SHARED_MEMORY = "/dev/shm"


def provide_kernel_cache() -> None:
    """Call it before any kernel is defined. It does not load Numba."""
    if os.name != "posix" or any(map(_can_be_written, _usual_places())):
        return
    if folder := _private_temporary_folder():
        os.environ[_SETTING] = str(folder)
        if numba := sys.modules.get("numba"):
            numba.config.reload_config()


def _usual_places() -> list[Path]:
    user_cache = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    user_cache = "~/Library/Caches" if sys.platform == "darwin" else user_cache
    # Path.expanduser raises for a user who has no home.
    in_home = os.path.expanduser(user_cache) + "/numba"  # noqa: PTH111
    places = Path(__file__).with_name("__pycache__"), in_home, os.environ.get(_SETTING)
    return [Path(place).absolute() for place in places if place]


def _can_be_written(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    return os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()


def _private_temporary_folder() -> Path | None:
    """The cache holds code, so a folder that anyone else could have written to will not do."""
    for parent in tempfile.gettempdir, lambda: _SHARED_MEMORY:
        with suppress(OSError):
            folder = Path(parent(), f"unhaze-kernels-{os.getuid()}")
            folder.mkdir(mode=0o700, exist_ok=True)
            status = folder.lstat()
            is_private = status.st_uid == os.getuid() and not status.st_mode & 0o077
            if is_private and stat.S_ISDIR(status.st_mode) and _can_be_written(folder):
                return folder
    return None
