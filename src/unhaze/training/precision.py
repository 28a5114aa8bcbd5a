"""Running convolutions and matrix products in bfloat16, where that is faster."""

from functools import partial

import torch
from torch import Tensor, nn


def fastest_dtype(device: torch.device) -> torch.dtype:
    """A CPU without bfloat16 instructions would emulate them slowly."""
    has_bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_bfloat16 else torch.float32


def narrow_convolutions(network: nn.Module, device: torch.device) -> None:
    """Only hidden features are narrowed. Pixels, cues and the maps that come out need more bits."""
    if (narrow := fastest_dtype(device)) == torch.float32:
        return
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            is_hidden = min(layer.in_channels, layer.out_channels) >= 16
            dtype = narrow if is_hidden else torch.float32
            layer.forward = partial(_convolve, layer, dtype)  # type: ignore[method-assign]
        elif isinstance(layer, nn.Linear):
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].float())


def _convolve(layer: nn.Conv2d, dtype: torch.dtype, features: Tensor) -> Tensor:
    assert layer.bias is not None
    features = features.to(dtype, memory_format=torch.channels_last)
    return layer._conv_forward(features, layer.weight.to(dtype), layer.bias.to(dtype))
