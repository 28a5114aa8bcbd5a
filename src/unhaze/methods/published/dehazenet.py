"""DehazeNet (Cai et al., 2016): the transmission of each pixel, from the patch around it."""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.geometry.contrib import ximgproc
from unhaze.methods.adapter import Photo, Restored
from unhaze.methods.priors.parts import grey_of, haziest_colours
from unhaze.methods.published.checkpoints import filled, read_matlab
from unhaze.methods.published.tiling import Network, Run, Tiling


class DehazeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 16, 5)
        self.scales = nn.ModuleList(nn.Conv2d(4, 16, size) for size in (3, 5, 7))
        self.regression = nn.Conv2d(48, 1, 6)

    def forward(self, hazy: Tensor) -> Tensor:
        features = _mirrored(self.conv1, hazy - 0.5).unflatten(1, (4, 4)).amax(2)
        features = torch.cat([_mirrored(scale, features) for scale in self.scales], 1)
        peaks = F.max_pool2d(F.max_pool2d(features, (7, 1), 1, (3, 0)), (1, 7), 1, (0, 3))
        return _mirrored(self.regression, peaks).clamp(0, 1)


def _mirrored(layer: nn.Module, planes: Tensor) -> Tensor:
    """`layer` with MATLAB's symmetric border, which repeats the edge pixel as torch's does not."""
    size = layer.get_parameter("weight").shape[-1]
    rows, columns = (
        torch.from_numpy(np.pad(np.arange(side), ((size - 1) // 2, size // 2), "symmetric"))
        for side in planes.shape[2:]
    )
    return layer(planes[:, :, rows[:, None], columns])


def load(path: Path) -> nn.Module:
    stored, weights = read_matlab(path), {}
    names = "conv1", "scales.0", "scales.1", "scales.2", "regression"
    for ours, theirs in zip(names, ("conv1", "conv3x3", "conv5x5", "conv7x7", "ip"), strict=True):
        # Inputs x taps x outputs, with the taps in column order.
        kernel = np.atleast_3d(stored[f"weights_{theirs}"])
        size = math.isqrt(kernel.shape[1])
        kernel = kernel.reshape(len(kernel), size, size, -1)
        weights[f"{ours}.weight"] = kernel.transpose(3, 0, 2, 1)
        weights[f"{ours}.bias"] = np.ravel(stored[f"biases_{theirs}"])
    return filled(DehazeNet(), weights)


def _restore(run: Run, photo: Photo) -> Restored:
    [rough] = run(photo.planes)
    transmission = ximgproc().guidedFilter(grey_of(photo.planes), rough, radius=50, eps=0.001)
    # The authors divide by whatever comes out; the floor only keeps that finite.
    return photo.unveiled(transmission.clip(0.01), haziest_colours(photo.rgb8, -rough, 0.01)[-1])


NETWORK = Network(load, Tiling(12), restore=_restore)
