"""JPEG's transform and quantiser in torch, to put compression artefacts on fog on any device."""

import math

import torch
from torch import Tensor, nn

BLOCK = 8


class BlockTransform(nn.Module):
    """Maps ... x 3 x H x W colour to ... x 3 x 64 x H/8 x W/8 coefficients, and back.

    Coefficients are scaled so that rounding them all to one step spends the error as JPEG does:
    more on fine detail and on chroma.
    """

    basis: Tensor
    opponents: Tensor
    coarseness: Tensor

    def __init__(self) -> None:
        super().__init__()
        index = torch.arange(BLOCK)
        cosines = torch.cos((index + 0.5) * index[:, None] * math.pi / BLOCK)
        cosines = nn.functional.normalize(cosines, dim=1)
        opponents = nn.functional.normalize(
            torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]), dim=1
        )
        frequency = (index + index[:, None]).flatten()
        coarseness = 1 + torch.tensor([[0.2], [0.45], [0.45]]) * frequency
        self.register_buffer("basis", torch.kron(cosines, cosines), persistent=False)
        self.register_buffer("opponents", opponents, persistent=False)
        self.register_buffer("coarseness", coarseness[..., None, None], persistent=False)

    def forward(self, colour: Tensor) -> Tensor:
        blocks = nn.functional.pixel_unshuffle(_mix(self.opponents, colour).unsqueeze(-3), BLOCK)
        return _mix(self.basis, blocks) / self.coarseness

    def inverse(self, coefficients: Tensor) -> Tensor:
        return _mix(self.opponents.T, self.to_planes(coefficients * self.coarseness))

    def to_planes(self, coefficients: Tensor) -> Tensor:
        return nn.functional.pixel_shuffle(_mix(self.basis.T, coefficients), BLOCK).squeeze(-3)


def _mix(matrix: Tensor, planes: Tensor) -> Tensor:
    return (matrix @ planes.flatten(-2)).unflatten(-1, planes.shape[-2:])
