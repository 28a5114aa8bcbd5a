"""Hashes that say whether two files, or two sets of settings, are the same."""

import hashlib
import json
from dataclasses import is_dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from unhaze.core.errors import InputError


def fingerprint(*parts: object) -> str:
    """A dataclass counts by its fields, and a path by its file's content, never by its name."""
    return hashlib.sha256(json.dumps(parts, default=_as_json).encode()).hexdigest()[:32]


@cache
def program_fingerprint() -> str:
    """The version, and the code and shipped weights, which change between versions."""
    package = Path(__file__).parent.parent
    files = sorted([*package.rglob("*.py"), *package.rglob("*.onnx")])
    return fingerprint(metadata.version("unhaze"), files)


def file_hash(path: Path) -> str:
    state = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                state.update(chunk)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return state.hexdigest()


def _as_json(value: Any) -> object:
    if isinstance(value, Path):
        return file_hash(value)
    return vars(value) if is_dataclass(value) else value.tolist()
