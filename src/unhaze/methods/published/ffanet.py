"""FFA-Net (Qin et al., 2020): 57 blocks at full size, each gated by channel and then by pixel."""

import torch
from torch import Tensor, nn

from unhaze.methods.published.blocks import Skip, convolutions
from unhaze.methods.published.checkpoints import torch_reader
from unhaze.methods.published.tiling import LARGE_AND_FADED, Network, Range

WIDTH, GROUPS, BLOCKS = 64, 3, 19
TRUNK_RENAMES = (
    (r"^pre\.0", "stem"),
    *((rf"^g{number + 1}\.gp", f"groups.{number}") for number in range(GROUPS)),
    (r"\.conv1", ".0.0"),
    (r"\.conv2", ".1"),
    (r"\.calayer\.ca", ".2"),
    (r"\.palayer\.pa", ".3"),
    (r"^ca\.1", "weigh_groups.0"),
    (r"^ca\.3", "weigh_groups.2"),
    (r"^palayer\.pa", "weigh_pixels"),
)
_RENAMES = *TRUNK_RENAMES, ("^post", "head")


class Gate(nn.Sequential):
    """Scales each pixel, or else each channel by what the whole picture holds."""

    def __init__(self, inputs: int, hidden: int, *, by_pixel: bool) -> None:
        outputs = 1 if by_pixel else inputs
        super().__init__(*convolutions([inputs, hidden, outputs], [1, 1], nn.ReLU))
        self.by_pixel = by_pixel

    def forward(self, features: Tensor) -> Tensor:
        seen = features if self.by_pixel else features.mean((2, 3), keepdim=True)
        return features * super().forward(seen).sigmoid()


def _conv(inputs: int = WIDTH, outputs: int = WIDTH) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


def _block() -> nn.Module:
    gates = (Gate(WIDTH, WIDTH // 8, by_pixel=by_pixel) for by_pixel in (False, True))
    return Skip(Skip(_conv(), nn.ReLU()), _conv(), *gates)


class FfaNet(nn.Module):
    def __init__(self, head: nn.Module | None = None) -> None:
        super().__init__()
        self.stem = _conv(3)
        self.groups = nn.ModuleList(
            Skip(*(_block() for _ in range(BLOCKS)), _conv()) for _ in range(GROUPS)
        )
        self.weigh_groups = Gate(GROUPS * WIDTH, WIDTH // 16, by_pixel=False)
        self.weigh_pixels = Gate(WIDTH, WIDTH // 8, by_pixel=True)
        self.head = head or nn.Sequential(_conv(), _conv(outputs=3))

    def forward(self, hazy: Tensor) -> Tensor:
        features, stages = self.stem(hazy), []
        for group in self.groups:
            stages.append(features := group(features))
        features = torch.cat(stages, 1)
        stages.clear()
        features = self.weigh_groups(features).unflatten(1, (GROUPS, WIDTH)).sum(1)
        return hazy + self.head(self.weigh_pixels(features))


NETWORK = Network(
    torch_reader(FfaNet, _RENAMES),
    LARGE_AND_FADED,
    FfaNet,
    Range((0.64, 0.6, 0.58), (0.14, 0.15, 0.152)),
)
