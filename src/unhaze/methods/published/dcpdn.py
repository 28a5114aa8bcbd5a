"""DCPDN (Zhang and Patel, 2018): DenseNet for the transmission, a U-Net for the airlight.

The authors test in training mode, so each picture is normalised by its own statistics. That mode
also leaves dropout on, and their results random; here it is off.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.core.scattering import unveil
from unhaze.methods.adapter import Photo, Restored
from unhaze.methods.published.blocks import Pyramid
from unhaze.methods.published.checkpoints import torch_reader
from unhaze.methods.published.tiling import LARGE_AND_FADED, Network, Run

# The only size that the authors' code is run at.
AIRLIGHT_SIDE_PX = 512
_RENAMES = (
    (r"^tran_est\.|^batch1\.|running_|num_batches", None),
    *((rf"^atp_est\.layer{n + 1}\.layer\d", f"airlight.encoders.{n}") for n in range(8)),
    *((rf"^atp_est\.dlayer{8 - n}\.dlayer\d", f"airlight.decoders.{n}") for n in range(8)),
    (r"encoders\.0", "encoders.0.0"),
    (r"(coders\.\d)\.t?conv", r"\1.1"),
    (r"(coders\.\d)\.bn", r"\1.2"),
    (r"^tran_dense\.conv0", "stem.0"),
    (r"^tran_dense\.norm0", "stem.1"),
    *((rf"^tran_dense\.dense_block{n + 1}", f"stages.{n}.0") for n in range(8)),
    *((rf"^tran_dense\.trans_block{n + 1}", f"stages.{n}.1") for n in range(8)),
    *((rf"denselayer{n + 1}\.", f"{n}.") for n in range(24)),
    # Early torchvision wrote `norm.1` for `norm1`.
    (r"\.(norm|bn)\.?2\.", ".3."),
    (r"\.conv\.?2\.", ".5."),
    (r"\.(norm|bn)(\.?1)?\.", ".0."),
    (r"\.conv(\.?1)?\.", ".2."),
    (r"^(conv10|refine)", r"refine.\1"),
    ("^tran_dense", "transmission"),
    *Pyramid.RENAMES,
)


def _norm(width: int) -> nn.Module:
    return nn.InstanceNorm2d(width, affine=True)


def _unit(inputs: int, outputs: int, size: int = 1, kind: type = nn.Conv2d) -> list[nn.Module]:
    return [_norm(inputs), nn.ReLU(), kind(inputs, outputs, size, padding=size // 2, bias=False)]


class DenseLayer(nn.Sequential):
    def __init__(self, inputs: int, growth: int) -> None:
        super().__init__(*_unit(inputs, 4 * growth), *_unit(4 * growth, growth, 3))

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([features, super().forward(features)], 1)


def _down(inputs: int, depth: int) -> nn.Module:
    block = nn.Sequential(*(DenseLayer(inputs + 32 * number, 32) for number in range(depth)))
    width = inputs + 32 * depth
    return nn.Sequential(block, nn.Sequential(*_unit(width, width // 2), nn.AvgPool2d(2)))


def _up(inputs: int, growth: int, outputs: int) -> nn.Module:
    narrow = _unit(inputs + growth, outputs, kind=nn.ConvTranspose2d)
    return nn.Sequential(
        DenseLayer(inputs, growth), nn.Sequential(*narrow, nn.Upsample(scale_factor=2))
    )


class Airlight(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoders, self.decoders = nn.ModuleList(), nn.ModuleList()
        for level, (fine, coarse) in enumerate(pairwise((3, 8, 16, 32, 64, 64, 64, 64, 64))):
            down = nn.Conv2d(fine, coarse, 4, 2, 1, bias=False)
            up = nn.ConvTranspose2d(coarse * (2 if level < 7 else 1), fine, 4, 2, 1, bias=False)
            layers = [nn.LeakyReLU(0.2), down, _norm(coarse)] if level else [down]
            self.encoders.append(nn.Sequential(*layers))
            last = _norm(fine) if 0 < level < 7 else nn.Identity()
            self.decoders.insert(0, nn.Sequential(nn.ReLU(), up, last))

    def forward(self, hazy: Tensor) -> Tensor:
        features = F.interpolate(hazy, (AIRLIGHT_SIDE_PX,) * 2, mode="bilinear", antialias=True)
        *skips, _ = [features := encoder(features) for encoder in self.encoders]
        for decoder in self.decoders:
            features = decoder(features)
            features = torch.cat([features, skips.pop()], 1) if skips else features
        return F.leaky_relu(F.leaky_relu(features, 0.2).mean((2, 3), keepdim=True), 0.2)


class Dcpdn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 64, 7, 2, 3, bias=False), _norm(64), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
        )
        ups = (512, 256, 128), (384, 256, 128), (256, 128, 64), (64, 64, 32), (32, 32, 16)
        self.stages = nn.ModuleList(
            [_down(64, 6), _down(128, 12), _down(256, 24), *(_up(*widths) for widths in ups)]
        )
        self.transmission, self.airlight, self.refine = Pyramid(19, 1), Airlight(), Pyramid(6)

    def forward(self, hazy: Tensor) -> Tensor:
        features, skips = self.stem(hazy), []
        for number, stage in enumerate(self.stages):
            features = stage(features)
            if number < 2:
                skips.append(features)
            elif number > 2 and skips:
                features = torch.cat([features, skips.pop()], 1)
        transmission = self.transmission(features, hazy).abs() + 1e-10
        return self.refine(unveil(hazy, transmission, self.airlight(hazy)), hazy)


def _restore(run: Run, photo: Photo) -> Restored:
    planes = run(photo.planes)
    return Restored((planes - planes.min()) / max(np.ptp(planes), 1e-5))


NETWORK = Network(
    torch_reader(Dcpdn, _RENAMES),
    LARGE_AND_FADED,
    side_multiple=32,
    least_side_px=64,
    restore=_restore,
)
