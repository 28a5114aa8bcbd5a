"""DM2F-Net (Deng et al., 2019): five models of haze, blended pixel by pixel."""

import torch
from torch import Tensor, nn

from unhaze.core.scattering import unveil
from unhaze.methods.published import resnext
from unhaze.methods.published.blocks import Skip, convolutions, resized_like
from unhaze.methods.published.checkpoints import torch_reader
from unhaze.methods.published.tiling import LARGE_AND_FADED, Network

WIDTH, LEVELS, MODELS = 128, 4, 5
_TINY = 1e-8
_RENAMES = (
    *resnext.RENAMES,
    *((f"^down{number + 1}", f"narrow.{number}") for number in range(LEVELS)),
    ("^attention_fusion", "blend"),
    ("^attention_phy", "weigh_levels.0"),
    (r"^attention(\d)", r"weigh_levels.\1"),
    (r"^t\.", "predict.0."),
    (r"^j(\d)", r"predict.\1"),
    (r"^a\.", "airlight."),
    ("^std", "deviation"),
)


def _layers(widths: list[int], sizes: list[int]) -> list[nn.Module]:
    return convolutions(widths, sizes, nn.SELU)


class Dm2fNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        half, stacked = WIDTH // 2, LEVELS * WIDTH
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1))
        self.backbone = resnext.ResNext()
        self.narrow = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, WIDTH, 1), nn.SELU()) for width in resnext.WIDTHS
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
