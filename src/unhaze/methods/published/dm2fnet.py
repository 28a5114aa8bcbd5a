"""DM2F-Net (Deng et al., 2019): five models of haze, blended pixel by pixel."""

import torch
from torch import Tensor, nn

from unhaze.core.scattering import unveil
from unhaze.methods.published.blocks import Skip, convolutions, resized_like
from unhaze.methods.published.checkpoints import torch_reader
from unhaze.methods.published.tiling import LARGE_AND_FADED, Network

_STAGE_WIDTHS, _DEPTHS = (256, 512, 1024, 2048), (3, 4, 23, 3)
# From torchvision's names.
_BACKBONE_RENAMES = (
    (r"^backbone\.conv1", "backbone.stem.0"),
    (r"^backbone\.bn1", "backbone.stem.1"),
    *((f"layer{number + 1}", f"stages.{number}") for number in range(4)),
    *((f"conv{number + 1}", f"body.{3 * number}") for number in range(3)),
    *((f"bn{number + 1}", f"body.{3 * number + 1}") for number in range(3)),
    ("downsample", "shortcut"),
)
WIDTH, LEVELS, MODELS = 128, 4, 5
_TINY = 1e-8
_RENAMES = (
    *_BACKBONE_RENAMES,
    *((f"^down{number + 1}", f"narrow.{number}") for number in range(LEVELS)),
    ("^attention_fusion", "blend"),
    ("^attention_phy", "weigh_levels.0"),
    (r"^attention(\d)", r"weigh_levels.\1"),
    (r"^t\.", "predict.0."),
    (r"^j(\d)", r"predict.\1"),
    (r"^a\.", "airlight."),
    ("^std", "deviation"),
)


def _normalised(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1
) -> list[nn.Module]:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return [layer, nn.BatchNorm2d(outputs)]


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *_normalised(inputs, width, 1),
            nn.ReLU(),
            *_normalised(width, width, 3, stride, groups=32),
            nn.ReLU(),
            *_normalised(width, width, 1),
        )
        self.shortcut = nn.Sequential(
            *_normalised(inputs, width, 1, stride) if inputs != width else []
        )
        # Starting as the identity lets so deep a stack learn without ImageNet's weights.
        nn.init.zeros_(self.body[-1].get_parameter("weight"))

    def forward(self, features: Tensor) -> Tensor:
        return (self.body(features) + self.shortcut(features)).relu()


class ResNext(nn.Module):
    """ResNeXt-101 32x8d (Xie et al., 2017), without its classifier."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(*_normalised(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.stages = nn.ModuleList(
            nn.Sequential(
                Bottleneck(inputs, width, 1 if inputs == 64 else 2),
                *(Bottleneck(width, width) for _ in range(depth - 1)),
            )
            for inputs, width, depth in zip(
                (64, *_STAGE_WIDTHS), _STAGE_WIDTHS, _DEPTHS, strict=False
            )
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        features = self.stem(image)
        return [features := stage(features) for stage in self.stages]


def _layers(widths: list[int], sizes: list[int]) -> list[nn.Module]:
    return convolutions(widths, sizes, nn.SELU)


class Dm2fNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        half, stacked = WIDTH // 2, LEVELS * WIDTH
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1))
        self.backbone = ResNext()
        self.narrow = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, WIDTH, 1), nn.SELU()) for width in _STAGE_WIDTHS
        )
        self.weigh_levels = nn.ModuleList(
            nn.Sequential(*_layers([stacked, WIDTH, WIDTH, stacked], [3, 3, 1]))
            for _ in range(MODELS)
        )
        self.refine = Skip(*_layers([WIDTH] * 4, [3, 3, 1]))
        self.predict = nn.ModuleList(
            nn.Sequential(*_layers([WIDTH, half, outputs], [3, 1])) for outputs in (1, 3, 3, 3, 3)
        )
        self.airlight = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), *_layers([WIDTH] * 3 + [1], [1, 1, 1]), nn.Sigmoid()
        )
        self.blend = nn.Sequential(*_layers([stacked, WIDTH, half, half, 3 * MODELS], [1, 3, 3, 1]))

    def forward(self, hazy: Tensor) -> Tensor:
        stages = self.backbone((hazy - self.mean) / self.deviation)
        pairs = zip(self.narrow, stages, strict=True)
        levels = torch.cat([resized_like(narrow(stage), stages[0]) for narrow, stage in pairs], 1)
        by_level = levels.unflatten(1, (LEVELS, WIDTH))
        features = [
            self.refine((weigh(levels).view_as(by_level).softmax(1) * by_level).sum(1))
            for weigh in self.weigh_levels
        ]
        through, *maps = (layers(own) for layers, own in zip(self.predict, features, strict=True))
        transmission = resized_like(through.sigmoid(), hazy).clamp(min=_TINY)
        gain, shift, power, log_gain = (resized_like(each, hazy) for each in maps)
        lit = hazy.clamp(min=_TINY)
        models = [
            unveil(hazy, transmission, self.airlight(features[0])),
            lit * gain.exp(),
            hazy + shift * self.deviation,
            lit ** power.exp(),
            (lit * log_gain.exp()).log1p(),
        ]
        shares = resized_like(self.blend(levels), hazy).unflatten(1, (3, MODELS)).softmax(2)
        return (shares * torch.stack(models, 2).clamp(0, 1)).sum(2)


NETWORK = Network(torch_reader(Dm2fNet, _RENAMES), LARGE_AND_FADED, Dm2fNet)
