"""Running published networks as their authors' test scripts do, on pictures of any size."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from unhaze.core.errors import InputError, UnhazeError
from unhaze.core.guided import filter_by_grey
from unhaze.core.method import Method
from unhaze.methods.photo import Photo, Restored, each_view
from unhaze.methods.priors.parts import LUMA, brightest_patches, grey_of, haziest_colours
from unhaze.methods.published.networks import NETWORKS, TiledNetwork
from unhaze.methods.weights import load_network

# From 3 x H x W in [0, 1] to C x H x W.
Run = Callable[[np.ndarray], np.ndarray]


def _end_to_end(run: Run, photo: Photo) -> Restored:
    return Restored(run(photo.planes))


def _dehazenet(run: Run, photo: Photo) -> Restored:
    [rough] = run(photo.planes)
    transmission = filter_by_grey(grey_of(photo.planes), rough, radius_px=50, epsilon=0.001)
    # The authors divide by whatever comes out; the floor only keeps that finite.
    return photo.unveiled(transmission.clip(0.01), haziest_colours(photo.rgb8, -rough, 0.01)[-1])


def _mscnn(run: Run, photo: Photo) -> Restored:
    airlight, grey = brightest_patches(photo.rgb8), grey_of(photo.planes)
    [rough] = run(photo.planes / airlight[:, None, None])
    # The gain is eased where a pixel is far from the airlight, and then smoothed.
    contrast = (grey - LUMA @ airlight) ** 2
    gain = (contrast + 0.1 / rough.clip(1e-3)) / (contrast + 0.1)
    gain = filter_by_grey(grey, gain, radius_px=min(grey.shape) // 8, epsilon=0.04)
    return photo.unveiled(1 / gain.clip(1 / 0.9, 10), airlight)


def _stretched(run: Run, photo: Photo) -> Restored:
    planes = run(photo.planes)
    return Restored((planes - planes.min()) / max(np.ptp(planes), 1e-5))


_STEPS_AFTER = {"dehazenet": _dehazenet, "mscnn": _mscnn, "dcpdn": _stretched}


def load(name: str, path: Path, device: str) -> Method:
    if device == "cuda" and not torch.cuda.is_available():
        raise UnhazeError(
            f"{name} on cuda needs an NVIDIA GPU, and a CUDA build of torch from pytorch.org"
        )
    network = _trained(name, path) if path.suffix == ".safetensors" else _authors(name, path)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def run(planes: np.ndarray) -> np.ndarray:
        return network.in_tiles(torch.from_numpy(planes)[None].to(device))[0].cpu().numpy()

    return each_view(partial(_STEPS_AFTER.get(name, _end_to_end), run))


def _authors(name: str, path: Path) -> TiledNetwork:
    try:
        return TiledNetwork(name, NETWORKS[name].read(path))
    except ImportError:
        raise
    except Exception as error:  # Each reader raises whatever a foreign file happens to cause.
        raise InputError(
            f"{path}: is not a checkpoint of {name} that can be read safely"
        ) from error


def _trained(name: str, path: Path) -> TiledNetwork:
    network = load_network(path)
    if not (isinstance(network, TiledNetwork) and network.name == name):
        raise InputError(f"{path}: holds the weights of another network, not of {name}")
    return network
