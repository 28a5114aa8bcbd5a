"""Running published networks as their authors' test scripts do, on pictures of any size."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from unhaze.core.errors import InputError, UnhazeError
from unhaze.core.result import Method
from unhaze.methods.adapter import each_view
from unhaze.methods.published.tiling import Network, TiledNetwork
from unhaze.methods.weights import load_network


def load(name: str, spec: Network, path: Path, device: str) -> Method:
    if device == "cuda" and not torch.cuda.is_available():
        raise UnhazeError(
            f"{name} on cuda needs an NVIDIA GPU, and a CUDA build of torch from pytorch.org"
        )
    is_ours = path.suffix == ".safetensors"
    network = load_network(path, name) if is_ours else _read_authors_checkpoint(name, spec, path)
    assert isinstance(network, TiledNetwork)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def run(planes: np.ndarray) -> np.ndarray:
        return network.in_tiles(torch.from_numpy(planes)[None].to(device))[0].cpu().numpy()

    return each_view(partial(spec.restore, run))


def _read_authors_checkpoint(name: str, spec: Network, path: Path) -> TiledNetwork:
    try:
        return TiledNetwork(spec, spec.read(path))
    except ImportError:
        raise
    except Exception as error:  # Each reader raises whatever a foreign file happens to cause.
        raise InputError(
            f"{path}: is not a checkpoint of {name} that can be read safely"
        ) from error
