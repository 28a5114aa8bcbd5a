"""MSBDN-DFF (Dong et al., 2020): a U-Net whose decoder is boosted, with dense feature fusion."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from unhaze.methods.published.blocks import Skip, reflecting, resized_like
from unhaze.methods.published.checkpoints import torch_reader
from unhaze.methods.published.tiling import LARGE_AND_FADED, Network

WIDTHS = 16, 32, 64, 128, 256
TRUNK_RENAMES = (
    (r"\.(conv2d|conv|deconv)\.", "."),
    (r"^conv_input", "stem"),
    (r"^dense(\d)", r"encoders.\1"),
    (r"^dehaze\.res", "encoders.4."),
    *((f"^conv{2 << level}x", f"shrink.{level}") for level in range(4)),
    *((f"^convd{2 << level}x", f"enlarge.{level}") for level in range(4)),
    *((f"^dense_{level + 1}", f"decoders.{level}") for level in range(4)),
    *((f"^fusion{level + 1}", f"fuse_down.{level}") for level in range(4)),
    *((f"^fusion_{level + 1}", f"fuse_up.{level}") for level in range(4)),
    (r"(fuse_down\.\d\.up|fuse_up\.\d\.down)_convs", r"\1_away"),
    (r"(up|down)_away", "away"),
    (r"(up|down)_convs", "back"),
    (r"((away|back)\.\d)\.(weight|bias)", r"\1.0.\3"),
    (r"\.act\.", ".1."),
    (r"\.conv1\.", ".0."),
    (r"\.relu\.", ".1."),
    (r"\.conv2\.", ".2."),
)
_RENAMES = *TRUNK_RENAMES, ("^conv_output", "head")


class ScaledResidual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(reflecting(width, width), nn.PReLU(), reflecting(width, width))

    def forward(self, features: Tensor) -> Tensor:
        return features + 0.1 * super().forward(features)


def _residuals(width: int, count: int = 3) -> nn.Module:
    return Skip(*(ScaledResidual(width) for _ in range(count)))


def _rescale(inputs: int, outputs: int) -> nn.Module:
    kind = nn.Conv2d if outputs > inputs else nn.ConvTranspose2d
    return nn.Sequential(kind(inputs, outputs, 4, 2, 1), nn.PReLU())


class Fusion(nn.Module):
    """Carries features to each earlier scale, and brings back what they differ by there."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.away = nn.ModuleList(_rescale(near, far) for near, far in pairwise(widths))
        self.back = nn.ModuleList(_rescale(far, near) for near, far in pairwise(widths))

    def forward(self, features: Tensor, earlier: Sequence[Tensor]) -> Tensor:
        for number, other in enumerate(earlier):
            steps, gap = range(len(earlier) - number), features
            for step in steps:
                gap = self.away[step](gap)
            gap = gap - other
            for step in reversed(steps):
                gap = self.back[step](gap)
            features = features + gap
        return features


class Msbdn(nn.Module):
    def __init__(self, head: nn.Module | None = None) -> None:
        super().__init__()
        self.stem = reflecting(3, WIDTHS[0], 11)
        self.encoders = nn.ModuleList([*map(_residuals, WIDTHS[:-1]), _residuals(WIDTHS[-1], 18)])
        self.decoders = nn.ModuleList(map(_residuals, WIDTHS[:-1]))
        self.shrink = nn.ModuleList(reflecting(*ends, stride=2) for ends in pairwise(WIDTHS))
        self.enlarge = nn.ModuleList(
            nn.ConvTranspose2d(coarse, fine, 3, 2) for fine, coarse in pairwise(WIDTHS)
        )
        self.fuse_down = nn.ModuleList(Fusion(WIDTHS[level + 1 :: -1]) for level in range(4))
        self.fuse_up = nn.ModuleList(Fusion(WIDTHS[level:]) for level in range(4))
        self.head = head or reflecting(WIDTHS[0], 3)

    def forward(self, hazy: Tensor) -> Tensor:
        fused, skips = [self.stem(hazy)], []
        for level in range(4):
            skips.append(self.encoders[level](fused[-1]))
            fused.append(self.fuse_down[level](self.shrink[level](skips[-1]), fused))
        # Boosting: strengthen the features with an estimate, refine them, and subtract it again.
        fused = [self.encoders[4](2 * fused[-1]) - fused[-1]]
        for level in reversed(range(4)):
            estimate = resized_like(self.enlarge[level](fused[-1]), skips[-1])
            boosted = self.decoders[level](skips.pop() + estimate) - estimate
            fused.append(self.fuse_up[level](boosted, fused))
        return self.head(fused[-1])


NETWORK = Network(
    torch_reader(Msbdn, _RENAMES), LARGE_AND_FADED, Msbdn, side_multiple=16, least_side_px=32
)
