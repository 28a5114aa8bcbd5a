"""The network for single photographs: the default network, and a stage that knows what things are.

Contrast alone cannot tell a distant ridge from a cloud or a blue wall.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.auto.network.backbone import WIDTHS, Backbone
from unhaze.auto.network.layers import Residual, UpBlock, conv
from unhaze.auto.network.model import AutoNet
from unhaze.auto.network.stages import Hints, NetworkOutput

_WIDTH = 96
_SCALE = 0.06  # brings the backbone's features to a deviation of about 1


class PhotoNet(AutoNet):
    onnx_inputs = (("views", (0,)),)  # type: ignore[assignment]
    haze_logits = 1.0, 3.0

    def __init__(self) -> None:
        super().__init__()
        del self.describe_texture, self.describe_colour, self.key, self.attend
        self.backbone = Backbone()
        self.read_coarse = nn.Sequential(conv(WIDTHS[1], _WIDTH), Residual(_WIDTH))
        self.read_finer = nn.Conv2d(WIDTHS[0], _WIDTH, 1)
        self.read_scene = Residual(_WIDTH)
        self.merge_scene = UpBlock(_WIDTH, _WIDTH)
        self.regions = nn.Conv2d(_WIDTH, 3, 1)
        # These start at zero, so that training goes on from the weights of the network for pairs.
        self.hint_middle, self.hint_deep = (nn.Conv2d(_WIDTH + 3, width, 1) for width in (32, 80))
        self.hint_context = nn.Linear(2 * _WIDTH, 96)
        for layer in (self.hint_middle, self.hint_deep, self.hint_context):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def forward(self, views: Tensor, *_: object, **__: object) -> NetworkOutput:
        """Each of N x 3 x 192 x 512 `views` is taken alone."""
        finer, coarse = self.backbone((views[..., ::2] + views[..., 1::2]) / 2)
        scene = self.merge_scene(self.read_coarse(coarse * _SCALE), self.read_finer(finer * _SCALE))
        scene = self.read_scene(scene)
        region_logits = self.regions(scene)
        both = torch.cat([scene, region_logits.sigmoid() * 4], 1)
        hints = Hints(
            F.interpolate(self.hint_middle(both), scale_factor=4, mode="bilinear"),
            self.hint_deep(both),
            self.hint_context(torch.cat([scene.mean((2, 3)), scene.amax((2, 3)) * 0.3], 1)),
        )
        alone = torch.arange(views.shape[0], device=views.device)
        return self.estimate(views, alone, False, hints)._replace(region_logits=region_logits)
