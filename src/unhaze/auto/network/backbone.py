"""MobileNetV4-Conv-Small (Qin et al., 2024) with its batch norm folded in. It is not trained."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTHS = 96, 128
# Plain layers: name, inputs, outputs, kernel and stride.
_STEM = (
    ("conv_stem", 3, 32, 3, 2),
    ("blocks.0.0.conv", 32, 32, 3, 2),
    ("blocks.0.1.conv", 32, 32, 1, 1),
    ("blocks.1.0.conv", 32, 96, 3, 2),
    ("blocks.1.1.conv", 96, 64, 1, 1),
)
# Each block's depthwise kernels before and after it widens (0 is none), and by how much it widens.
_STAGES = (
    ((5, 5, 3), (0, 3, 2), (0, 3, 2), (0, 3, 2), (0, 3, 2), (3, 0, 4)),
    ((3, 3, 6), (5, 5, 4), (0, 5, 4), (0, 5, 3), (0, 3, 4), (0, 3, 4)),
)
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class InvertedBottleneck(nn.ModuleDict):
    def __init__(self, inputs: int, outputs: int, before: int, after: int, factor: int) -> None:
        super().__init__()
        wide, stride = inputs * factor, 1 if inputs == outputs else 2
        if before:
            self["dw_start"] = nn.Conv2d(inputs, inputs, before, 1, before // 2, groups=inputs)
        self["pw_exp"] = nn.Conv2d(inputs, wide, 1)
        if after:
            self["dw_mid"] = nn.Conv2d(wide, wide, after, stride, after // 2, groups=wide)
        self["pw_proj"] = nn.Conv2d(wide, outputs, 1)
        self.is_residual = inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        result = features
        for name, layer in self.items():
            result = F.relu(layer(result)) if name in ("pw_exp", "dw_mid") else layer(result)
        return result + features if self.is_residual else result


class Backbone(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.ModuleList(
            nn.Conv2d(inputs, outputs, size, stride, size // 2)
            for _, inputs, outputs, size, stride in _STEM
        )
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(
                    InvertedBottleneck(outputs if number else inputs, outputs, *block)
                    for number, block in enumerate(blocks)
                )
            )
            for inputs, outputs, blocks in zip((64, 96), WIDTHS, _STAGES, strict=True)
        )
        for name, values in (("mean", _MEAN), ("deviation", _DEVIATION)):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)
        self.requires_grad_(False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Features at a 16th and at a 32nd of the size."""
        features = (images - self.mean) / self.deviation
        features = features.contiguous(memory_format=torch.channels_last)
        for layer in self.stem:
            features = F.relu(layer(features))
        finer = self.stages[0](features)
        return finer, self.stages[1](finer)

    def folded(self, published: dict[str, Tensor]) -> dict[str, Tensor]:
        """This module's state, from the published weights."""
        state: dict[str, Tensor] = {}
        for name in (key[:-7] for key in self.state_dict() if key.endswith(".weight")):
            part, number, *rest = name.split(".")
            if part == "stem":
                conv = _STEM[int(number)][0]
                norm = conv.removesuffix("conv_stem").removesuffix("conv") + "bn1"
            else:
                conv, norm = (
                    f"blocks.{int(number) + 2}.{'.'.join(rest)}.{p}" for p in ("conv", "bn")
                )
            mean, variance = (published[f"{norm}.running_{p}"] for p in ("mean", "var"))
            state[f"{name}.weight"], state[f"{name}.bias"] = nn.utils.fuse_conv_bn_weights(
                published[f"{conv}.weight"],
                None,
                mean,
                variance,
                1e-5,
                published[f"{norm}.weight"],
                published[f"{norm}.bias"],
            )
        return state
