"""4K Dehazing (Zheng et al., 2021): a bilateral grid, predicted small, sliced by three guides."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.methods.published.blocks import convolutions
from unhaze.methods.published.checkpoints import torch_reader
from unhaze.methods.published.tiling import Network, Tiling

# The sides at which its two U-Nets see any picture.
GRID_SIDE_PX, COLOUR_SIDE_PX = 256, 320
_RENAMES = (
    (r"^smooth\.", None),
    (r"^u_net_mini", "colour_net"),
    (r"^u_net", "grid_net"),
    (r"\.inc\.double_conv", ".encoders.0"),
    (r"\.down(\d)\.maxpool_conv\.1\.double_conv", r".encoders.\1"),
    *((rf"\.up{number + 1}\.conv\.double_conv", f".decoders.{number}") for number in range(4)),
    (r"\.pre\.", ".last."),
    *((f"^guide_{name}", f"guides.{number}") for number, name in enumerate("rgb")),
    *((f"^{name}_point", f"mixers.{number}") for number, name in enumerate("rgb")),
    *(
        (rf"conv{number + 1}\.{part}", str(3 * number + place))
        for number in range(3)
        for place, part in enumerate(["conv", "bn", "activation"])
    ),
    ("^x_r_fusion", "gain"),
    (r"^p\.", "activation."),
)


def _two_convs(
    widths: tuple[int, int, int], activation: type[nn.Module] = nn.ReLU
) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), activation()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        down, up = pairwise((3, 64, 128, 256, 512, 512)), pairwise((512, 256, 128, 64, 64))
        self.encoders = nn.ModuleList(_two_convs((fine, coarse, coarse)) for fine, coarse in down)
        self.decoders = nn.ModuleList(_two_convs((2 * coarse, coarse, fine)) for coarse, fine in up)
        self.last = nn.Conv2d(64, 3, 3, padding=1)

    def forward(self, image: Tensor, side_px: int) -> Tensor:
        features = F.interpolate(image, (side_px, side_px), mode="bicubic", align_corners=True)
        skips: list[Tensor] = []
        for encoder in self.encoders:
            skips.append(encoder(F.max_pool2d(skips[-1], 2) if skips else features))
        features = skips.pop()
        for decoder in self.decoders:
            features = F.interpolate(features, scale_factor=2, mode="bilinear", align_corners=True)
            features = decoder(torch.cat([skips.pop(), features], 1))
        return self.last(features).sigmoid()


class UhdNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.grid_net, self.colour_net = UNet(), UNet()
        self.guides = nn.ModuleList(
            _two_convs((1, 16, 16), nn.PReLU).extend([nn.Conv2d(16, 1, 1), nn.Tanh()])
            for _ in range(3)
        )
        self.mixers = nn.ModuleList(nn.Conv2d(3, 3, 1) for _ in range(3))
        self.fusion = nn.Sequential(*convolutions([9, 16, 3], [3, 1], nn.PReLU), nn.PReLU())
        self.gain = nn.Sequential(*convolutions([3, 8, 3], [3, 3], nn.PReLU), nn.PReLU())
        self.activation = nn.PReLU()

    def forward(self, hazy: Tensor) -> Tensor:
        return self.by_tile(hazy)(slice(None), slice(None))

    def by_tile(self, hazy: Tensor) -> Callable[[slice, slice], Tensor]:
        """The U-Nets see the whole picture once. Any rows and columns can then be finished."""
        grid = F.adaptive_avg_pool2d(self.grid_net(hazy, GRID_SIDE_PX), (64, 256))
        grid, small = grid.reshape(-1, 12, 16, 16, 16), self.colour_net(hazy, COLOUR_SIDE_PX)
        y, x = (torch.linspace(-1, 1, side, device=hazy.device) for side in hazy.shape[2:])

        def finish(rows: slice, columns: slice) -> Tensor:
            tile = hazy[..., rows, columns]
            places = torch.stack(torch.meshgrid(x[columns], y[rows], indexing="xy"), -1)
            places = places.expand(len(tile), -1, -1, -1)
            colour = F.grid_sample(small, places, "bicubic", "border", align_corners=True)
            candidates = []
            for guide, mixer, plane in zip(self.guides, self.mixers, tile.split(1, 1), strict=True):
                inside = torch.cat([places, guide(plane).permute(0, 2, 3, 1)], -1)[:, None]
                sliced = F.grid_sample(grid, inside, align_corners=True)
                affine = sliced[:, :, 0].unflatten(1, (3, 4))
                mixed = self.activation(mixer(colour))[:, None]
                candidates.append((affine[:, :, :3] * mixed).sum(2) + affine[:, :, 3])
            fused = self.fusion(torch.cat(candidates, 1))
            return self.activation(self.gain(fused) * tile - fused + 1)

        return finish


NETWORK = Network(torch_reader(UhdNet, _RENAMES), Tiling(8), UhdNet)
