"""`unhaze export`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unhaze.cli.batch import Overwrite
from unhaze.cli.console import require_train_extra
from unhaze.core.errors import OutputError
from unhaze.io.claims import identity


def export(
    weights: Annotated[Path, Argument(help="A run folder, or a weights.safetensors file.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="[default: model.onnx beside the weights]")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write trained weights as an ONNX model. Use it with `--method NAME=MODEL.onnx`."""
    require_train_extra()
    from unhaze.methods.export import export_onnx
    from unhaze.training.recipe import RunFolder
    from unhaze.training.run import claim_model

    weights = RunFolder(weights).weights if weights.is_dir() else weights
    output = output or RunFolder(weights.parent).model
    if output.suffix.lower() != ".onnx" or identity(output) == identity(weights):
        raise OutputError(f"{output}: the output must be a new .onnx file")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    claim = claim_model(weights, output, overwrite=overwrite)
    claim.check()
    with claim.logging():
        export_onnx(weights, output)
    print(output)
