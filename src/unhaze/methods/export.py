"""Writing a network as an ONNX file, which runs without torch."""

from pathlib import Path
from typing import Any

import torch

from unhaze.auto.network.model import WORKING_SIZE
from unhaze.core.errors import InputError
from unhaze.core.shipped import MODEL_VERSION
from unhaze.io.atomic import atomic_write
from unhaze.methods.table import METHODS, NETWORKS
from unhaze.methods.weights import load_network, network_name


def export_onnx(weights: Path, path: Path) -> None:
    network: Any = load_network(weights)
    name, _ = NETWORKS[network_name(weights)]
    if METHODS[name].kind != "onnx":
        raise InputError(f"{weights}: needs no export; give it as --method {name}=FILE")
    # The later outputs serve only the losses.
    network.register_forward_hook(lambda _network, _inputs, outputs: outputs[:3])
    examples = {"views": torch.rand(2, 3, *WORKING_SIZE), "partner": torch.tensor([1, 0])}
    inputs = dict(network.onnx_inputs)
    free_axes = (dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in inputs.values())
    program = torch.onnx.export(
        network,
        tuple(examples[name] for name in inputs),
        input_names=list(inputs),
        output_names=list(network.onnx_outputs),
        dynamic_shapes=tuple(free_axes),
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    # The exporter notes each node's source lines, with the paths of the machine that it ran on.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.graph.metadata_props.clear()
    program.model.metadata_props.update(unhaze_version=MODEL_VERSION, unhaze_network=name)
    with atomic_write(path) as temporary:
        temporary.write_bytes(program.model_proto.SerializeToString())
