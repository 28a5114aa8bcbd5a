"""Versioned safetensors files: weights, checkpoints and the corpus."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from unhaze.core.errors import InputError
from unhaze.io.atomic import atomic_write
from unhaze.io.records import MALFORMED


def write_tensors(
    path: Path, tensors: dict[str, Tensor], kind: str, version: int, header: dict[str, Any]
) -> None:
    dense = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {"unhaze": json.dumps({"kind": kind, "version": version, **header})}
    with atomic_write(path) as temporary:
        temporary.write_bytes(save(dense, metadata))


def read_tensors(path: Path, kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The file may have any version up to `version`; the header says which."""
    with interpreting(path, kind), safe_open(path, "pt") as file:
        header = json.loads((file.metadata() or {}).get("unhaze", "{}"))
        found_kind, found_version = header.get("kind"), header.get("version")
        if found_kind == kind and found_version in range(1, version + 1):
            return {name: file.get_tensor(name) for name in file.keys()}, header  # noqa: SIM118
    if found_kind != kind:
        raise InputError(f"{path}: is not an unhaze {kind} file")
    raise InputError(f"{path}: has {kind} format {found_version!r}; upgrade unhaze to read it")


def is_own_file(path: Path) -> bool:
    """False for a safetensors file that another program wrote."""
    with interpreting(path, "safetensors"), safe_open(path, "pt") as file:
        return "unhaze" in (file.metadata() or {})


@contextmanager
def interpreting(path: Path, kind: str) -> Iterator[None]:
    """Whatever a damaged file causes in this block becomes one line."""
    try:
        yield
    except (OSError, SafetensorError, LZMAError, RuntimeError, *MALFORMED) as error:
        cause = " ".join(str(error).split())[:100]
        raise InputError(f"{path}: cannot be read as a {kind} file: {cause}") from error
