"""PSD (Chen et al., 2021): FFA-Net or MSBDN with a new head, fine-tuned on real haze.

Its branches for the transmission and the airlight serve only its losses, and are not run.
"""

from itertools import pairwise
from pathlib import Path

from torch import nn

from unhaze.methods.published import ffanet, msbdn
from unhaze.methods.published.checkpoints import filled, read_torch
from unhaze.methods.published.tiling import LARGE_AND_FADED, SIGNED, Network

_UNUSED = r"^(ANet|conv_T_\d|post)\.", None


def _head(*widths: int) -> nn.Module:
    return nn.Sequential(*(nn.Conv2d(*ends, 3, padding=1, bias=False) for ends in pairwise(widths)))


def load(path: Path) -> nn.Module:
    weights = read_torch(path)
    network: nn.Module
    if "upsample.weight" in weights:
        network, trunk = msbdn.Msbdn(_head(16, 64, 64, 3)), msbdn.TRUNK_RENAMES
        layers = ["upsample", "conv_J_1", "conv_J_2"]
    else:
        network, trunk = ffanet.FfaNet(_head(64, 64, 3)), ffanet.TRUNK_RENAMES
        layers = ["conv_J_1", "conv_J_2"]
    head = [(f"^{name}", f"head.{number}") for number, name in enumerate(layers)]
    return filled(network, weights, (_UNUSED, *head, *trunk))


NETWORK = Network(load, LARGE_AND_FADED, takes=SIGNED, side_multiple=16, least_side_px=32)
