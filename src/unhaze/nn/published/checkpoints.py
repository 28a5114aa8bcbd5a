"""Reading other people's checkpoints as plain arrays. Nothing in a file is ever run."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

_CAFFE_LAYER, _CAFFE_NAME, _CAFFE_BLOB, _CAFFE_DATA = 100, 1, 7, 5


def read_torch(path: Path) -> dict[str, torch.Tensor]:
    """A state dict, without the prefix that `DataParallel` gives its names."""
    state = torch.load(path, map_location="cpu", weights_only=True)
    return {name.removeprefix("module."): tensor for name, tensor in state.items()}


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
    network.load_state_dict({name: torch.tensor(np.asarray(w)) for name, w in weights.items()})
    return network.eval()
