"""AOD-Net (Li et al., 2017): one map, K, stands for both the transmission and the airlight."""

from pathlib import Path

import torch
from torch import Tensor, nn

from unhaze.methods.published.checkpoints import filled, read_caffe
from unhaze.methods.published.tiling import Network, Tiling

# Each layer's kernel size, and the earlier maps that it reads; 0 is the image.
_LAYERS = ((1, [0]), (3, [1]), (5, [1, 2]), (7, [2, 3]), (3, [1, 2, 3, 4]))


class AodNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(3 * len(inputs), 3, size, padding="same") for size, inputs in _LAYERS
        )
        # With only three channels a layer, a ReLU that starts out dead can end all learning.
        for name, parameter in self.named_parameters():
            is_last = name == "layers.4.bias"
            nn.init.normal_(parameter, 1 if is_last else 0.3 * name.endswith("bias"), 0.03)

    def forward(self, hazy: Tensor) -> Tensor:
        maps = [hazy]
        for layer, (_, inputs) in zip(self.layers, _LAYERS, strict=True):
            maps.append(layer(torch.cat([maps[index] for index in inputs], 1)).relu())
        return maps[-1] * (hazy - 1) + 1


def load(path: Path) -> nn.Module:
    blobs, weights = read_caffe(path), {}
    for index, (size, inputs) in enumerate(_LAYERS):
        kernel, weights[f"layers.{index}.bias"] = blobs[f"conv{index + 1}"]
        weights[f"layers.{index}.weight"] = kernel.reshape(3, 3 * len(inputs), size, size)
    return filled(AodNet(), weights)


NETWORK = Network(load, Tiling(8), AodNet)
