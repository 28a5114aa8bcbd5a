"""MSCNN (Ren et al., 2016): the transmission, from a picture divided by its airlight.

The paper feeds a coarse network's map into the fine one. The authors' released code does so only
if the two maps differ in size, which they never do, so its results are the fine network's alone.
"""

from pathlib import Path

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.geometry.contrib import ximgproc
from unhaze.methods.adapter import Photo, Restored
from unhaze.methods.priors.parts import LUMA, brightest_patches, grey_of
from unhaze.methods.published.checkpoints import filled, read_matlab
from unhaze.methods.published.tiling import Network, Run, Tiling


class Mscnn(nn.Module):
    """Its sides must be even."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(inputs, outputs, size, padding="same")
            for inputs, outputs, size in ((3, 6, 7), (6, 5, 5), (5, 10, 3), (10, 1, 1))
        )

    def forward(self, planes: Tensor) -> Tensor:
        for index in range(3):
            planes = F.max_pool2d(self.layers[index](planes).relu(), 2)
            if index < 2:
                planes = F.local_response_norm(planes, 5, alpha=1e-4, beta=0.75)
            planes = F.interpolate(planes, scale_factor=2)
        return self.layers[3](planes).sigmoid()


def load(path: Path) -> nn.Module:
    layers = [layer for layer in read_matlab(path)["net"]["layers"] if "filters" in layer]
    weights = {}
    for index, layer in enumerate(layers):
        kernel = layer["filters"]
        kernel = kernel.reshape(1, 1, -1, 1) if kernel.ndim == 1 else kernel
        weights[f"layers.{index}.weight"] = kernel.transpose(3, 2, 0, 1)
        weights[f"layers.{index}.bias"] = np.ravel(layer["biases"])
    return filled(Mscnn(), weights)


def _restore(run: Run, photo: Photo) -> Restored:
    airlight, grey = brightest_patches(photo.rgb8), grey_of(photo.planes)
    [rough] = run(photo.planes / airlight[:, None, None])
    # The gain is eased where a pixel is far from the airlight, and then smoothed.
    contrast = (grey - LUMA @ airlight) ** 2
    gain = (contrast + 0.1 / rough.clip(1e-3)) / (contrast + 0.1)
    gain = ximgproc().guidedFilter(grey, gain, radius=min(grey.shape) // 8, eps=0.04)
    return photo.unveiled(1 / gain.clip(1 / 0.9, 10), airlight)


NETWORK = Network(load, Tiling(12), side_multiple=2, restore=_restore)
