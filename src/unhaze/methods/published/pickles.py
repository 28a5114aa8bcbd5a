"""Unpickling a torch checkpoint with every class and function but the tensors' made inert.

Torch's own `weights_only` refuses files that hold a whole pickled model, as MSBDN's does.
This module stands in for `pickle` in `torch.load`.
"""

import pickle
from collections import OrderedDict
from typing import IO, Any

import torch

_REBUILDERS = "_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_parameter"


class Inert:
    """Takes the place of any object, and only keeps what the file says of it."""

    # Torch reads this of a pickled model's classes, to ask whether it may write files.
    dump_patches = False
    state: Any = None

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module == "torch._utils" and name in _REBUILDERS:
            # A new function, since a pickle can set attributes on what it is given.
            return lambda *arguments: getattr(torch._utils, name)(*arguments)
        return Inert


def load(file: IO[bytes], **options: Any) -> Any:
    return Unpickler(file, **options).load()
