"""BidNet, as in Table 1 of Pang et al., "BidNet: Binocular Image Dehazing Without Explicit
Disparity Estimation" (CVPR 2020). docs/bidnet.md lists what the paper leaves open.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.auto.network.layers import conv
from unhaze.core.scattering import LEAST_TRANSMISSION, unveil

WIDTH = 16


class Prediction(NamedTuple):
    clear: Tensor
    transmission: Tensor
    airlight: Tensor
    inverted: Tensor
    coarse_transmission: Tensor


def _double(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2, mode="bilinear")


class Extractor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = (WIDTH, 32, 48, 64, 96)
        self.preprocess = nn.Sequential(conv(3, WIDTH), conv(WIDTH, WIDTH))
        self.downs = nn.ModuleList(conv(fine, coarse, 2) for fine, coarse in pairwise(widths))
        self.ups = nn.ModuleList(conv(coarse, fine) for coarse, fine in pairwise(widths[::-1]))
        self.merges = nn.ModuleList(conv(2 * width, width) for width in (64, 48, 32))

    def forward(self, views: Tensor) -> Tensor:
        features, skips = self.preprocess(views), []
        for down in self.downs:
            skips.append(features)
            features = down(features)
        for up, merge in zip(self.ups, self.merges, strict=False):
            features = merge(torch.cat([up(_double(features)), skips.pop()], 1))
        return self.ups[-1](_double(features))


class StereoTransformation(nn.Module):
    """Equations 3 to 5: each position attends to the whole of the other view's row."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Conv2d(WIDTH, WIDTH, 1) for _ in range(3))

    def forward(self, own: Tensor, other: Tensor) -> Tensor:
        # Both kernels below work in blocks, so neither holds all H x W x W weights at once.
        query, key, value = (
            maps.permute(0, 2, 3, 1).contiguous()
            for maps in (self.query(own), self.key(other), self.value(other))
        )
        if torch.onnx.is_in_onnx_export():
            rows = [maps.flatten(0, 1) for maps in (query, key, value)]
            gathered = torch.onnx.ops.symbolic(
                "com.microsoft::MultiHeadAttention",
                rows,
                {"num_heads": 1, "scale": 1.0},
                dtype=own.dtype,
                shape=rows[0].shape,
                version=1,
            ).view_as(query)
        else:
            gathered = F.scaled_dot_product_attention(query, key, value, scale=1.0)
        return gathered.permute(0, 3, 1, 2)


class AirlightNet(nn.Sequential):
    def __init__(self) -> None:
        def block() -> list[nn.Module]:
            layer = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False)
            return [layer, nn.BatchNorm2d(WIDTH), nn.ReLU()]

        layers: list[nn.Module] = [conv(3, WIDTH)]
        for _ in range(3):
            layers += [*block(), nn.MaxPool2d(2)]
        for _ in range(3):
            layers += [nn.Upsample(scale_factor=2, mode="bilinear"), *block()]
        last = nn.Conv2d(WIDTH, 1, 3, padding=1)
        nn.init.zeros_(last.weight)
        nn.init.constant_(last.bias, 0.85)  # type: ignore[arg-type]
        super().__init__(*layers, last)


class Branch(nn.Module):
    """Everything that belongs to one eye: fusion, transmission, inversion and refinement."""

    def __init__(self, *, attention: bool, pooled_refinement: bool) -> None:
        super().__init__()
        self.transform = StereoTransformation() if attention else None
        self.fuse = nn.Conv2d(2 * WIDTH, WIDTH, 1)
        self.coarse = nn.Conv2d(WIDTH, 1, 3, padding=1)
        nn.init.constant_(self.coarse.bias, 0.8)  # type: ignore[arg-type]
        self.refine = nn.Conv2d(4, 1, 3, padding=1) if pooled_refinement else None
        if self.refine is not None:
            # The sigmoid starts close to the identity on [0, 1].
            nn.init.constant_(self.refine.weight, 0.02)
            nn.init.constant_(self.refine.weight[:, 0, 1, 1], 4.5)
            nn.init.constant_(self.refine.bias, -2.6)  # type: ignore[arg-type]
        self.dense = nn.ModuleList(conv(inputs, 8) for inputs in (3, 8, 16, 24))
        self.finish = nn.Conv2d(32, 3, 1)
        for parameter in self.finish.parameters():
            nn.init.zeros_(parameter)

    def forward(self, hazy: Tensor, own: Tensor, other: Tensor, airlight: Tensor) -> Prediction:
        gathered = other if self.transform is None else self.transform(own, other)
        transmission = coarse = self.coarse(self.fuse(torch.cat([gathered, own], 1))).float().tanh()
        if self.refine is not None:
            pooled = [
                F.avg_pool2d(coarse, size, 1, size // 2, count_include_pad=False)
                for size in (3, 7, 15)
            ]
            transmission = self.refine(torch.cat([coarse, *pooled], 1)).float().sigmoid()
        inverted = unveil(hazy, transmission.clamp(min=LEAST_TRANSMISSION), airlight)
        features = self.dense[0](inverted)
        for layer in self.dense[1:]:
            features = torch.cat([features, layer(features)], 1)
        clear = inverted + self.finish(features)
        return Prediction(clear, transmission, airlight, inverted, coarse)


class BidNet(nn.Module):
    onnx_inputs = (("views", (2, 3)),)  # each with its free axes
    onnx_outputs = "clear", "transmission", "airlight"

    def __init__(self, ablation: str = "none") -> None:
        super().__init__()
        attention, pooled_refinement = ablation != "concatenation", ablation != "no-refinement"
        self.extractor = Extractor()
        self.airlight = AirlightNet()
        self.left, self.right = (
            Branch(attention=attention, pooled_refinement=pooled_refinement) for _ in range(2)
        )

    def forward(self, views: Tensor) -> Prediction:
        """`views` holds left and right eyes in turn, in [0, 1], with sides that 16 divides."""
        centred = views * 2 - 1
        features = self.extractor(centred)
        airlight = self.airlight(centred[0::2]).float().mean((2, 3), keepdim=True)
        left = self.left(views[0::2], features[0::2], features[1::2], airlight)
        right = self.right(views[1::2], features[1::2], features[0::2], airlight)
        stacked = (torch.stack(eyes, 1).flatten(0, 1) for eyes in zip(left, right, strict=True))
        both = Prediction(*stacked)
        return both if self.left.refine else both._replace(coarse_transmission=both.transmission)
