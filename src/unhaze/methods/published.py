"""Running published networks as their authors' test scripts do, on pictures of any size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch

from unhaze.core.errors import InputError
from unhaze.core.guided import filter_by_grey
from unhaze.methods.method import Method
from unhaze.methods.photo import Photo, Restored, each_view
from unhaze.methods.priors.parts import LUMA, brightest_patches, grey_of, haziest_colours
from unhaze.nn.published import aodnet, dehazenet, griddehazenet, mscnn

TILE_PX = 1024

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


@dataclass(frozen=True)
class Network:
    read: Callable[[Path], torch.nn.Module]
    restore: Callable[[Run, Photo], Restored]
    reach_px: int  # at least its receptive radius, so that tiles change nothing
    side_multiple: int = 1


NETWORKS = {
    "aodnet": Network(aodnet.load, _end_to_end, reach_px=8),
    "dehazenet": Network(dehazenet.load, _dehazenet, reach_px=12),
    "mscnn": Network(mscnn.load, _mscnn, reach_px=12, side_multiple=2),
    "griddehazenet": Network(griddehazenet.load, _end_to_end, reach_px=128),
}


def load(name: str, path: Path) -> Method:
    network = NETWORKS[name]
    try:
        module = network.read(path).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    except ImportError:
        raise
    except Exception as error:  # Each reader raises whatever a foreign file happens to cause.
        raise InputError(
            f"{path}: is not a checkpoint of {name} that can be read safely"
        ) from error
    return each_view(partial(network.restore, partial(in_tiles, network, module)))


@torch.inference_mode()
def in_tiles(network: Network, module: torch.nn.Module, planes: np.ndarray) -> np.ndarray:
    _, height, width = planes.shape
    padding = [(0, 0), *((0, -side % network.side_multiple) for side in (height, width))]
    padded, reach = torch.from_numpy(np.pad(planes, padding, "edge"))[None], network.reach_px
    whole = None
    for top, left in product(range(0, height, TILE_PX), range(0, width, TILE_PX)):
        y, x = max(top - reach, 0), max(left - reach, 0)
        tile = padded[..., y : top + TILE_PX + reach, x : left + TILE_PX + reach]
        done = module(tile.contiguous(memory_format=torch.channels_last))[0].numpy()
        whole = np.empty((len(done), *padded.shape[2:]), np.float32) if whole is None else whole
        core = done[:, top - y :, left - x :][:, :TILE_PX, :TILE_PX]
        whole[:, top : top + TILE_PX, left : left + TILE_PX] = core
    assert whole is not None
    return whole[:, :height, :width]
