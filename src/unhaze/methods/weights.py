"""Weights files: a network's parameters, with the name and history that say what they are."""

from pathlib import Path
from typing import Any

from torch import nn

from unhaze.auto.network.model import AutoNet
from unhaze.io.tensors import interpreting, read_tensors, write_tensors
from unhaze.methods.bidnet.network import BidNet
from unhaze.methods.published.networks import NETWORKS, TiledNetwork

KIND, VERSION = "weights", 1


def build_network(name: str, ablation: str = "none") -> nn.Module:
    if name == "auto":
        return AutoNet()
    if name in NETWORKS and (build := NETWORKS[name].build):
        return TiledNetwork(name, build())
    return BidNet(
        attention=ablation != "concatenation", pooled_refinement=ablation != "no-refinement"
    )


def save_weights(network: nn.Module, path: Path, recipe: dict[str, Any], step: int) -> None:
    write_tensors(path, network.state_dict(), KIND, VERSION, {"recipe": recipe, "step": step})


def load_network(path: Path) -> nn.Module:
    tensors, header = read_tensors(path, KIND, VERSION)
    with interpreting(path, KIND):
        network = build_network(header["recipe"]["network"], header["recipe"]["ablation"])
        network.load_state_dict(tensors)
    return network.eval()
