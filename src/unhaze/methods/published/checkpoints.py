"""Reading other people's checkpoints as plain arrays. Nothing in a file is ever run."""

import re
import warnings
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unhaze.methods.published import pickles

_CAFFE_LAYER, _CAFFE_NAME, _CAFFE_BLOB, _CAFFE_DATA = 100, 1, 7, 5
_MOST_MODULES = 5000


def read_torch(path: Path) -> dict[str, Any]:
    """The tensors of a state dict, of a dict with one as `model`, or of a whole pickled model."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("constants.pkl") for name in archive.namelist()):
                raise ValueError("torch would run this TorchScript file")
    with warnings.catch_warnings():
        # Torch compares a pickled model's source with that of its inert stand-ins.
        warnings.simplefilter("ignore")
        stored = torch.load(path, "cpu", pickles, weights_only=False)
    state = (
        _tensors_of(stored) if isinstance(stored, pickles.Inert) else stored.get("model", stored)
    )
    return {name.removeprefix("module."): tensor for name, tensor in state.items()}


def _tensors_of(model: pickles.Inert) -> dict[str, Any]:
    tensors: dict[str, Any] = {}
    pending = [("", model)]
    for _ in range(_MOST_MODULES):
        prefix, module = pending.pop()
        own = {**module.state["_parameters"], **module.state["_buffers"]}
        tensors |= {prefix + name: tensor for name, tensor in own.items() if tensor is not None}
        pending += [(f"{prefix}{name}.", part) for name, part in module.state["_modules"].items()]
        if not pending:
            return tensors
    raise ValueError("the model holds itself")


def renamed(weights: dict[str, Any], renames: Sequence[tuple[str, str | None]]) -> dict[str, Any]:
    """Apply each pattern in turn. One that is paired with None marks tensors that are not used."""
    ours = {}
    for name, tensor in weights.items():
        if not any(re.search(old, name) for old, new in renames if new is None):
            for old, new in renames:
                name = name if new is None else re.sub(old, new, name)
            ours[name] = tensor
    return ours


def torch_reader(
    build: Callable[[], torch.nn.Module], renames: Sequence[tuple[str, str | None]]
) -> Callable[[Path], torch.nn.Module]:
    """Reads the authors' checkpoint into our network, whose tensors have other names."""
    return lambda path: filled(build(), renamed(read_torch(path), renames))


def read_matlab(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    return loadmat(path, appendmat=False, simplify_cells=True)


def read_caffe(path: Path) -> dict[str, list[np.ndarray]]:
    """Each layer's blobs, flat. The field numbers are those of Caffe's `NetParameter`."""
    return {
        _fields(layer, _CAFFE_NAME)[0].decode(): [
            np.frombuffer(b"".join(_fields(blob, _CAFFE_DATA)), "<f4")
            for blob in _fields(layer, _CAFFE_BLOB)
        ]
        for layer in _fields(path.read_bytes(), _CAFFE_LAYER)
    }


def _fields(message: bytes, number: int) -> list[bytes]:
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    fields = UnknownFieldSet(Empty.FromString(message))
    return [field.data for field in fields if field.field_number == number]


def filled(network: torch.nn.Module, weights: dict[str, Any]) -> torch.nn.Module:
    """Every name and shape must match."""
    network.load_state_dict(
        {name: w if torch.is_tensor(w) else torch.tensor(w) for name, w in weights.items()}
    )
    return network.eval()
