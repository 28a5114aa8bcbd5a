"""GridDehazeNet (Liu et al., 2019): three scales by six columns, joined by learned weights."""

import torch
from torch import Tensor, nn

from unhaze.methods.published.checkpoints import torch_reader
from unhaze.methods.published.tiling import SIGNED, Network, Tiling

WIDTHS, COLUMNS, GROWTH = (16, 32, 64), 6, 16
_RENAMES = (
    (r"residual_dense_layers\.(\d)\.conv", r"layers.\1"),
    ("conv_1x1", "fuse"),
    ("rdb_module", "along"),
    (r"(down|up)sample_module(.*)\.(conv1|deconv)\.", r"between\2.resize."),
    (r"(down|up)sample_module(.*)\.conv2?\.", r"between\2.mix."),
)


class DenseBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(width + i * GROWTH, GROWTH, 3, 1, 1) for i in range(4)
        )
        self.fuse = nn.Conv2d(width + 4 * GROWTH, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        stack = features
        for layer in self.layers:
            stack = torch.cat([stack, layer(stack).relu_()], 1)
        return features + self.fuse(stack)


class Rescale(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        kind = nn.Conv2d if outputs > inputs else nn.ConvTranspose2d
        self.resize = kind(inputs, inputs, 3, 2, 1)
        self.mix = nn.Conv2d(inputs, outputs, 3, 1, 1)

    def forward(self, features: Tensor, *larger_size: torch.Size) -> Tensor:
        return self.mix(self.resize(features, *larger_size).relu_()).relu_()


class GridDehazeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_in, self.rdb_in = nn.Conv2d(3, WIDTHS[0], 3, 1, 1), DenseBlock(WIDTHS[0])
        self.rdb_out, self.conv_out = DenseBlock(WIDTHS[0]), nn.Conv2d(WIDTHS[0], 3, 3, 1, 1)
        self.coefficient = nn.Parameter(torch.ones(len(WIDTHS), COLUMNS, 2, WIDTHS[-1]))
        self.along, self.between = nn.ModuleDict(), nn.ModuleDict()
        for row, width in enumerate(WIDTHS):
            for column in range(COLUMNS - 1):
                self.along[f"{row}_{column}"] = DenseBlock(width)
            for column in range(COLUMNS if width != WIDTHS[-1] else 0):
                ends = (width, 2 * width) if column < COLUMNS // 2 else (2 * width, width)
                self.between[f"{row}_{column}"] = Rescale(*ends)

    def forward(self, hazy: Tensor) -> Tensor:
        rows = [self.rdb_in(self.conv_in(hazy))]
        for row in (0, 1):
            rows.append(self.between[f"{row}_0"](rows[-1]))
        for column in range(1, COLUMNS):
            rows = [self.along[f"{row}_{column - 1}"](rows[row]) for row in range(3)]
            # The first half of the grid passes detail down, and the second passes context up.
            for row, source in ((1, 0), (2, 1)) if column < COLUMNS // 2 else ((1, 2), (0, 1)):
                size = [rows[row].shape] if source > row else []
                other = self.between[f"{min(row, source)}_{column}"](rows[source], *size)
                own_share, other_share = self.coefficient[row, column, :, : WIDTHS[row], None, None]
                rows[row] = own_share * rows[row] + other_share * other
        return self.conv_out(self.rdb_out(rows[0]))


NETWORK = Network(torch_reader(GridDehazeNet, _RENAMES), Tiling(128), GridDehazeNet, SIGNED)
