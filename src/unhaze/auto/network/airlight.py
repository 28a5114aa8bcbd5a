"""The default network's local airlight, where too little of the scene shows to invert the haze."""

import torch
from torch import Tensor
from torch.nn import functional as F


def seen_in_opaque_fog(airlight: Tensor, hazy: Tensor, physical: Tensor, applied: Tensor) -> Tensor:
    """Fog that is opaque and left in is the airlight. Any other value would rim the skyline."""
    is_left = F.relu(F.avg_pool2d(applied, (2, 4)) * 5 - 4).clamp(max=1)
    is_opaque = (F.relu(1 - physical.abs() * 8) * is_left).detach()
    seen, share = F.avg_pool2d(torch.cat([hazy * is_opaque, is_opaque], 1), 4, 2, 1).split(3, 1)
    return airlight + (seen - share * airlight) / share.clamp(min=0.25)


def towards_typical(
    typical: Tensor, hazy: Tensor, airlight: Tensor, physical: Tensor, applied: Tensor
) -> Tensor:
    """The change of airlight by which thick smoke tends to a `typical` scene's colour.

    Next to nothing shows through it, so inverting it would leave bright or black patches.
    """
    hazy, physical = F.avg_pool2d(hazy, 2), F.avg_pool2d(physical, 2)
    applied = F.avg_pool2d(applied, (4, 8)).clamp(0.05, 0.65)
    # The sky is opaque too, but has a high transmission applied.
    share = F.relu(0.8 - 2.2 * physical) * ((0.65 - applied) * 4).clamp(max=1)
    return share.detach() * ((hazy - applied * typical) / (1 - applied) - airlight)
