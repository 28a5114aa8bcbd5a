"""What each stage of the default network hands to the next."""

from typing import NamedTuple

from torch import Tensor


class Seen(NamedTuple):
    partner: Tensor
    side: Tensor  # -1 for a left view, 1 for a right view, 0 for a single one
    colour: Tensor  # at the size of `fine`
    cell_colour: Tensor  # at the size of `middle`, which is half that
    cues: Tensor
    texture: Tensor
    fine: Tensor
    middle: Tensor


class Hints(NamedTuple):
    """What a network that has recognised the scene adds to the U-Net's features."""

    middle: Tensor
    deep: Tensor  # at a quarter of the size of `middle`
    context: Tensor


class Match(NamedTuple):
    features: Tensor
    disparity_px: Tensor
    smoothed_px: Tensor
    logits: Tensor


class FirstEstimate(NamedTuple):
    features: Tensor
    context: Tensor  # one vector for the whole pair
    optical_depth: Tensor
    disparity_px: Tensor
    airlight: Tensor
    haze_logit: Tensor


class Fit(NamedTuple):
    features: Tensor
    disparity_px: Tensor
    optical_depth: Tensor
    transmissions: Tensor  # of the first estimate, and of the fit


class Correction(NamedTuple):
    features: Tensor
    wide_features: Tensor
    transmission: Tensor
    airlight: Tensor
    typical_colour: Tensor  # of the scene under opaque smoke
    smoke_logit: Tensor


class NetworkOutput(NamedTuple):
    """The first three fields are what inference uses; the rest are there to be supervised."""

    # N x 6 x h x w: five coefficients, by which channel c of a pixel I is taken to have the
    # transmission k0 + (k1, k2, k3) . I + k4 I[c]; and then the physical transmission.
    planes: Tensor
    # N x 3 x h/4 x w/8: the airlight to take out at each place.
    local_airlight: Tensor
    airlight: Tensor
    haze_logit: Tensor
    smoke_logit: Tensor
    early_transmissions: Tensor
    offsets_px: Tensor
    match_logits: Tensor
    region_logits: Tensor | None = None
