"""Reading other people's checkpoints as plain arrays. Nothing in a file is ever run."""

import re
import warnings
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from unhaze.methods.published import pickles

_CAFFE_LAYER, _CAFFE_NAME, _CAFFE_BLOB, _CAFFE_DATA = 100, 1, 7, 5
_MOST_MODULES = 5000
# Where training scripts put the weights, beside their optimiser and step.
_WRAPPERS = "state_dict", "model_state_dict", "model", "params_ema", "params", "net"
# DataParallel and torch.compile add these.
_ADDED_PREFIXES = re.compile(r"^(module\.|_orig_mod\.)+")

Renames = Sequence[tuple[str, str | None]]


class TensorMismatchError(ValueError):
    """A checkpoint that can be read, but whose tensors are not the network's."""


def read_torch(path: Path) -> dict[str, Any]:
    """The tensors of a state dict or a whole pickled model, bare or in a training checkpoint."""
    stored = load_file(path) if is_safetensors(path) else _unpickled(path)
    if isinstance(stored, dict):
        held = (stored.get(key) for key in _WRAPPERS)
        stored = next((each for each in held if isinstance(each, dict | pickles.Inert)), stored)
    state = _tensors_of(stored) if isinstance(stored, pickles.Inert) else stored
    return {_ADDED_PREFIXES.sub("", name): tensor for name, tensor in state.items()}


def is_safetensors(path: Path) -> bool:
    """The format starts with the length of its JSON header, in eight bytes."""
    with path.open("rb") as file:
        start = file.read(9)
    return start[4:] == b"\0\0\0\0{"


def _unpickled(path: Path) -> Any:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("constants.pkl") for name in archive.namelist()):
                raise ValueError("torch would run this TorchScript file")
    with warnings.catch_warnings():
        # Torch compares a pickled model's source with that of its inert stand-ins.
        warnings.simplefilter("ignore")
        return torch.load(path, "cpu", pickles, weights_only=False)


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


def _our_name(name: str, renames: Renames) -> str | None:
    """Apply each pattern in turn. One that is paired with None marks tensors that are not used."""
    if any(re.search(old, name) for old, new in renames if new is None):
        return None
    for old, new in renames:
        name = name if new is None else re.sub(old, new, name)
    return name


def torch_reader(
    build: Callable[[], torch.nn.Module], renames: Renames
) -> Callable[[Path], torch.nn.Module]:
    """Reads the authors' checkpoint into our network, whose tensors have other names."""
    return lambda path: filled(build(), read_torch(path), renames)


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


def filled(
    network: torch.nn.Module, weights: dict[str, Any], renames: Renames = ()
) -> torch.nn.Module:
    """Every name and shape must match, after renaming."""
    theirs = {ours: name for name in weights if (ours := _our_name(name, renames))}
    tensors = {
        ours: w if torch.is_tensor(w := weights[name]) else torch.tensor(w)
        for ours, name in theirs.items()
    }
    wanted = network.state_dict()
    for ours, tensor in tensors.items():
        if ours in wanted and tensor.shape != wanted[ours].shape:
            shapes = tuple(tensor.shape), tuple(wanted[ours].shape)
            raise TensorMismatchError("its {!r} has shape {}, not {}".format(theirs[ours], *shapes))
    missing, unknown = network.load_state_dict(tensors, strict=False)
    faults = [
        f"{fault} {names[0]!r}" + f" and {len(names) - 1} more" * (len(names) > 1)
        for fault, names in (
            ("it lacks the tensor for", missing),
            ("it has the unknown tensor", [theirs[ours] for ours in unknown]),
        )
        if names
    ]
    if faults:
        raise TensorMismatchError("; ".join(faults))
    return network.eval()
