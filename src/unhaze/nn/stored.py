"""Versioned safetensors files: weights, checkpoints and the corpus."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from unhaze.core.errors import InputError
from unhaze.io.atomic import replacing


def write_tensors(
    path: Path, tensors: dict[str, Tensor], kind: str, version: int, header: dict[str, Any]
) -> None:
    dense = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {"unhaze": json.dumps({"kind": kind, "version": version, **header})}
    with replacing(path) as temporary:
        temporary.write_bytes(save(dense, metadata))


def read_tensors(path: Path, kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("unhaze", "{}"))
            if header.get("kind") != kind:
                raise InputError(f"{path}: is not an unhaze {kind} file")
            if header.get("version") != version:
                raise InputError(
                    f"{path}: has {kind} format {header.get('version')}; upgrade unhaze to read it"
                )
            return {name: file.get_tensor(name) for name in file.keys()}, header  # noqa: SIM118
    except (OSError, SafetensorError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: cannot be read as a {kind} file: {error}") from error
