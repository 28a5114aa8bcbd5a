"""Weights files: a network's parameters, with the name and history that say what they are."""

from pathlib import Path
from typing import Any

from torch import nn

from unhaze.core.errors import InputError
from unhaze.nn.auto import AutoNet
from unhaze.nn.bidnet import BidNet
from unhaze.nn.stored import read_tensors, write_tensors

KIND, VERSION = "weights", 1


def build_network(name: str, ablation: str = "none") -> nn.Module:
    if name == "auto":
        return AutoNet()
    return BidNet(
        attention=ablation != "concatenation", pooled_refinement=ablation != "no-refinement"
    )


def save_weights(network: nn.Module, path: Path, recipe: dict[str, Any], step: int) -> None:
    write_tensors(path, network.state_dict(), KIND, VERSION, {"recipe": recipe, "step": step})


def load_network(path: Path) -> nn.Module:
    tensors, header = read_tensors(path, KIND, VERSION)
    network = build_network(header["recipe"]["network"], header["recipe"]["ablation"])
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"{path}: its weights do not fit the network that it names") from error
    return network.eval()
