"""Writing a network as an ONNX file, which runs without torch."""

from pathlib import Path

import torch
from torch import Tensor, nn

from unhaze.auto.network.model import WORKING_SIZE, AutoNet
from unhaze.core.shipped import MODEL_VERSION
from unhaze.io.atomic import atomic_write


class _ForInference(nn.Module):
    """Drops the outputs that only training uses."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.network(*inputs)[:3]


def export_onnx(network: nn.Module, path: Path) -> None:
    free = torch.export.Dim.DYNAMIC
    inputs = {"views": torch.rand(2, 3, *WORKING_SIZE)}
    if isinstance(network, AutoNet):
        inputs["partner"] = torch.tensor([1, 0])
        name, free_axes = "auto", [{0: free}, {0: free}]
        outputs = ["planes", "local_airlight", "airlight"]
    else:
        name, free_axes = "bidnet", [{2: free, 3: free}]
        outputs = ["clear", "transmission", "airlight"]
    program = torch.onnx.export(
        _ForInference(network).eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=(tuple(free_axes),),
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
