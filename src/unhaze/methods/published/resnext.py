"""ResNeXt-101 32x8d (Xie et al., 2017), without its classifier: DM2F-Net's backbone."""

from torch import Tensor, nn

WIDTHS, _DEPTHS = (256, 512, 1024, 2048), (3, 4, 23, 3)
# From torchvision's names.
RENAMES = (
    (r"^backbone\.conv1", "backbone.stem.0"),
    (r"^backbone\.bn1", "backbone.stem.1"),
    *((f"layer{number + 1}", f"stages.{number}") for number in range(4)),
    *((f"conv{number + 1}", f"body.{3 * number}") for number in range(3)),
    *((f"bn{number + 1}", f"body.{3 * number + 1}") for number in range(3)),
    ("downsample", "shortcut"),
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
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(*_normalised(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.stages = nn.ModuleList(
            nn.Sequential(
                Bottleneck(inputs, width, 1 if inputs == 64 else 2),
                *(Bottleneck(width, width) for _ in range(depth - 1)),
            )
            for inputs, width, depth in zip((64, *WIDTHS), WIDTHS, _DEPTHS, strict=False)
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        features = self.stem(image)
        return [features := stage(features) for stage in self.stages]
