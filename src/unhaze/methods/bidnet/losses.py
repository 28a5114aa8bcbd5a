"""What BidNet is trained to do."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.fog.synthetic.batches import Batch
from unhaze.methods.bidnet.network import Prediction


class Vgg16Features(nn.Module):
    """VGG16 up to the ReLU after conv3_3, with the layer names of its published weights."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for widths in ((3, 64, 64), (64, 128, 128), (128, 256, 256, 256)):
            for inputs, outputs in pairwise(widths):
                layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU()]
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers[:-1]).requires_grad_(False)
        mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        self.mean = nn.Buffer(mean.view(3, 1, 1), persistent=False)
        self.deviation = nn.Buffer(deviation.view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        normalised = (images - self.mean) / self.deviation
        return self.features(normalised.contiguous(memory_format=torch.channels_last)).float()


def bidnet_loss(
    prediction: Prediction,
    batch: Batch,
    *,
    scored: slice,
    vgg: Vgg16Features | None,
    perceptual_weight: float,
) -> Tensor:
    """Equations 6 to 10 of the paper, over the views that `scored` selects."""
    target, transmission = batch.target[scored], batch.transmission[scored]
    pairs = [
        (prediction.clear, target),
        (prediction.inverted, target),
        (prediction.transmission, transmission),
    ]
    if prediction.coarse_transmission is not prediction.transmission:
        pairs.append((prediction.coarse_transmission, transmission))
    per_view = sum(F.mse_loss(estimate[scored], truth) for estimate, truth in pairs)
    if vgg is not None:
        perceptual = F.mse_loss(vgg(prediction.clear[scored]), vgg(target))
        per_view = per_view + perceptual_weight * perceptual
    views_a_pair = 2 * len(target) / len(batch.target)
    return views_a_pair * per_view + F.mse_loss(prediction.airlight, batch.airlight[:, :1])
