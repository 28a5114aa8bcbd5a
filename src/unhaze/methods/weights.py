"""Weights files: a network's parameters, with the name and history that say what they are."""

from pathlib import Path
from typing import Any

from torch import nn

from unhaze.core.errors import InputError
from unhaze.io.tensors import interpreting, read_tensors, write_tensors
from unhaze.methods.table import METHODS, NETWORKS, resolve

KIND, VERSION = "weights", 1


def build_network(name: str, ablation: str = "none") -> nn.Module:
    if name not in NETWORKS:
        raise InputError(f"there is no trainable network {name!r}")
    method, training = NETWORKS[name]
    build = resolve(training.build or METHODS[method].code)
    return build(ablation) if training.ablations else build()


def save_weights(network: nn.Module, path: Path, recipe: dict[str, Any], step: int) -> None:
    write_tensors(path, network.state_dict(), KIND, VERSION, {"recipe": recipe, "step": step})


def network_name(path: Path) -> str:
    _, header = read_tensors(path, KIND, VERSION)
    with interpreting(path, KIND):
        return str(header["recipe"]["network"])


def load_network(path: Path, wanted: str | None = None) -> nn.Module:
    tensors, header = read_tensors(path, KIND, VERSION)
    with interpreting(path, KIND):
        name = header["recipe"]["network"]
        if wanted in (None, name):
            network = build_network(name, header["recipe"]["ablation"])
            network.load_state_dict(tensors)
            return network.eval()
    raise InputError(f"{path}: holds the weights of another network, not of {wanted}")
