"""EPDN (Qu et al., 2019): pix2pixHD's generator at two scales, then two pyramid enhancers."""

from itertools import chain, pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.methods.published.blocks import Pyramid, Skip
from unhaze.methods.published.checkpoints import torch_reader
from unhaze.methods.published.tiling import LARGE_AND_FADED, SIGNED, Network

COARSE_WIDTHS, FINE_WIDTHS = (32, 64, 128, 256, 512), (16, 32)
_RENAMES = (
    # The authors' code never calls `batch1`. Torch 0.3 stored statistics that it did not use.
    (r"\.batch1\.|running_|num_batches", None),
    (r"^model\.", "coarse."),
    (r"^model1_1", "encoder"),
    (r"^model1_2", "decoder"),
    (r"conv_block\.", ""),
    (r"^dehaze\.", "first."),
    (r"^dehaze2\.", "second."),
    *Pyramid.RENAMES,
)


def _activated(layer: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [layer, nn.InstanceNorm2d(layer.out_channels), nn.ReLU()]


def _padded(inputs: int, outputs: int, size: int) -> list[nn.Module]:
    return [nn.ReflectionPad2d(size // 2), *_activated(nn.Conv2d(inputs, outputs, size))]


def _encoder(widths: tuple[int, ...]) -> list[nn.Module]:
    halvings = (_activated(nn.Conv2d(*ends, 3, 2, 1)) for ends in pairwise(widths))
    return [*_padded(3, widths[0], 7), *chain(*halvings)]


def _decoder(widths: tuple[int, ...]) -> list[nn.Module]:
    width = widths[-1]
    blocks = (Skip(*_padded(width, width, 3), *_padded(width, width, 3)[:-1]) for _ in range(3))
    doublings = (
        _activated(nn.ConvTranspose2d(*ends, 3, 2, 1, 1)) for ends in pairwise(widths[::-1])
    )
    return [*blocks, *chain(*doublings)]


class Epdn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.coarse = nn.Sequential(*_encoder(COARSE_WIDTHS), *_decoder(COARSE_WIDTHS))
        self.encoder = nn.Sequential(*_encoder(FINE_WIDTHS))
        self.decoder = nn.Sequential(*_decoder(FINE_WIDTHS), *_padded(FINE_WIDTHS[0], 3, 7)[:2])
        self.first, self.second = Pyramid(6), Pyramid(6)

    def forward(self, hazy: Tensor) -> Tensor:
        context = self.coarse(F.avg_pool2d(hazy, 3, 2, 1, count_include_pad=False))
        draft = self.decoder(self.encoder(hazy) + context).tanh()
        return self.second(draft, self.first(draft, hazy))


NETWORK = Network(
    torch_reader(Epdn, _RENAMES),
    LARGE_AND_FADED,
    takes=SIGNED,
    gives=SIGNED,
    side_multiple=32,
    least_side_px=64,
)
