"""What several published networks are built of."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Skip(nn.Sequential):
    """Layers whose result is added to their input."""

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def convolutions(
    widths: Sequence[int], sizes: Sequence[int], activation: Callable[[], nn.Module]
) -> list[nn.Module]:
    """A convolution from each width to the next, with an activation between each two."""
    layers: list[nn.Module] = []
    for (inputs, outputs), size in zip(pairwise(widths), sizes, strict=True):
        layers += [nn.Conv2d(inputs, outputs, size, padding=size // 2), activation()]
    return layers[:-1]


def reflecting(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, padding_mode="reflect")


def resized_like(maps: Tensor, other: Tensor) -> Tensor:
    return F.interpolate(maps, other.shape[2:], mode="bilinear")


class Pyramid(nn.Module):
    """DCPDN's refinement, which EPDN took over: features, with their means at four scales."""

    CELLS_PX = 32, 16, 8, 4
    RENAMES = (
        *((rf"conv10{number + 1}0\.", f"cells.{number}.") for number in range(4)),
        (r"(refine1|conv_refin)\.", "features.0."),
        (r"refine2\.", "features.2."),
        (r"refine3\.", "colour."),
    )

    def __init__(self, inputs: int, depth: int = 2) -> None:
        super().__init__()
        layers = convolutions([inputs] + [20] * depth, [3] * depth, lambda: nn.LeakyReLU(0.2))
        self.features = nn.Sequential(*layers, nn.LeakyReLU(0.2))
        self.cells = nn.ModuleList(nn.Conv2d(20, 1, 1) for _ in self.CELLS_PX)
        self.colour = nn.Conv2d(24, 3, 3, padding=1)

    def forward(self, *maps: Tensor) -> Tensor:
        features = self.features(torch.cat(maps, 1))
        means = [
            F.interpolate(F.leaky_relu(layer(F.avg_pool2d(features, side)), 0.2), scale_factor=side)
            for layer, side in zip(self.cells, self.CELLS_PX, strict=True)
        ]
        return self.colour(torch.cat([*means, features], 1)).tanh()
