"""The default network. It looks at small views and says how to dehaze the full-size ones.

1. Each view is described by physical cues, and matched to its partner by row attention.
2. A U-Net gives the airlight, a first optical depth and a cleaned disparity.
3. The disparity is refined to a fraction of a pixel, and one density is fitted to both views.
4. A local correction takes over where matching is unsure, fog is uneven or there is one view.
   It sees the cues as a first dehazing leaves them, and lets the airlight vary over the frame.

There is no batch norm: haze is read from absolute contrast, which batch statistics discard.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.auto.network import parallax
from unhaze.auto.network.airlight import seen_in_opaque_fog, towards_typical
from unhaze.auto.network.cues import CELL, blackness, cues_after_dehazing, read_cues, squash
from unhaze.auto.network.layers import Residual, UpBlock, conv, head

WORKING_SIZE = (192, 512)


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


class AutoNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 16, CELL, CELL)
        self.cue_stem = nn.Conv2d(4, 16, 1)
        self.fine = conv(16, 16)
        self.middle = conv(16, 32, 2)

        self.describe_texture = nn.Conv2d(1, 16, (3, 8), (1, 4), (1, 2))
        nn.init.kaiming_normal_(self.describe_texture.weight, nonlinearity="relu")
        self.describe_colour = nn.Conv2d(16, 16, 1)
        self.key = nn.Sequential(conv(16, 32, (2, 1)), nn.Conv2d(32, 16, 3, padding=2, dilation=2))
        self.attend = parallax.RowAttention(
            WORKING_SIZE[0] // 4, WORKING_SIZE[1] // CELL[1], CELL[1]
        )
        self.take_match = nn.Conv2d(6, 32, 1)

        self.encoders = nn.ModuleList(
            [
                conv(32, 32),
                nn.Sequential(conv(32, 48, 2), Residual(48)),
                nn.Sequential(conv(48, 80, 2), Residual(80)),
                nn.Sequential(conv(80, 96, 2), Residual(96)),
            ]
        )
        self.summarise = nn.Sequential(
            nn.Linear(2 * 96, 128), nn.ReLU(), nn.Linear(128, 96), nn.ReLU()
        )
        self.spread = nn.Linear(96, 96)
        self.decoders = nn.ModuleList([UpBlock(96, 80), UpBlock(80, 48), UpBlock(48, 32)])
        self.first_maps = head(32, 4)
        self.globals = nn.Sequential(nn.Linear(96 + 6, 64), nn.ReLU(), nn.Linear(64, 5))

        self.take_alignment = nn.Conv2d(3, 32, 3, padding=1)
        self.fit_maps = head(32, 4)
        self.fit = parallax.DensityFit(96)

        self.take_fit = nn.Conv2d(10, 32, 1)
        self.widen = nn.Sequential(conv(32, 48, 2), Residual(48, dilation=2))
        self.reconsider = nn.Sequential(nn.Linear(48 + 96, 96), nn.ReLU(), nn.Linear(96, 48 + 7))
        self.correct = UpBlock(48, 32)
        self.corrected_maps = head(32, 2)
        self.drift = head(48, 3)
        self.take_trial = nn.Conv2d(4, 16, 1)
        self.finish = UpBlock(32, 16)
        self.last_maps = head(16, 12, 3)

    def forward(self, views: Tensor, partner: Tensor, has_pairs: bool = True) -> NetworkOutput:
        """`views` is N x 3 x 192 x 512 in [0, 1]; of two partners, the first is the left eye.

        Single views get the same estimate sooner without `has_pairs`.
        """
        order = torch.arange(views.shape[0], device=views.device)
        side = (order - partner).to(views.dtype).sign().view(-1, 1, 1, 1)

        colour, cues, texture = read_cues(views)
        fine = F.relu(self._stem(views) + self.cue_stem(cues))
        fine = self.fine(fine.contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)

        if has_pairs:
            keys = self.key(F.relu(self.describe_texture(texture) + self.describe_colour(fine)))
            offset, sureness, match_logits = self.attend(keys, partner)
        else:
            offset = sureness = match_logits = torch.zeros_like(middle[:, :1])
        matched, sureness = offset.detach() * side, sureness.detach()
        vote = (sureness * sureness) * (sureness * sureness)
        smoothed = parallax.local_mean(matched * vote, 5) / (parallax.local_mean(vote, 5) + 1e-9)
        height = torch.linspace(-1, 1, middle.shape[2], device=views.device).view(-1, 1)
        everywhere = torch.ones_like(matched)
        match = [
            squash(matched),
            squash(smoothed),
            smoothed / 32,
            sureness * side.abs() * 2,
            side * everywhere,
            height * everywhere,
        ]

        features, context = self._u_net(middle + self.take_match(torch.cat(match, 1)), partner)
        depth, keep, nudge, airlight_vote = self.first_maps(features).split(1, 1)
        depth = F.softplus(depth * 2 - 1)
        cleaned = smoothed + (keep * 2 + 1).sigmoid() * (matched - smoothed) + nudge * 2
        cell_colour = F.avg_pool2d(colour, 2)
        airlight, haze_logit = self._globals(cell_colour, airlight_vote, context, partner)

        aligned, evidence = parallax.align(
            texture, partner, (cleaned * side).detach(), (2, 2 * CELL[1])
        )
        features = F.relu(features + self.take_alignment(evidence))
        accept, nudge, reading, trust = self.fit_maps(features).split(1, 1)
        disparity = cleaned + (accept + 1).sigmoid() * (aligned * side - cleaned) + nudge
        fitted = self.fit(
            disparity, depth + reading, trust * 4 - depth.detach() * 2, context, partner
        )

        veiled = cell_colour / airlight.clamp(min=0.1)
        darkest = (F.max_pool2d(-cues[:, :1], 2) - 2) / (
            4 * airlight.mean(1, keepdim=True).clamp(min=0.1)
        )
        early = torch.cat([-depth, -fitted], 1).exp()
        clues = [
            early * 4 - 2,
            (fitted - depth).clamp(-1, 1) * 2,
            veiled * 3 - 2,
            darkest * 3 + 1.5,
            squash(disparity),
            blackness(darkest + 1, early),
        ]
        features = F.relu(features + self.take_fit(torch.cat(clues, 1)))
        wide = self.widen(features)
        summary = torch.cat([parallax.shared(wide.mean((2, 3)), partner), context], 1)
        answer = self.reconsider(summary)[..., None, None]
        bias, correction, typical, smoke_logit = answer.split([48, 3, 3, 1], 1)
        airlight, smoke_logit = airlight + correction * 0.05, smoke_logit * 2 - 2
        wide = wide + bias
        features = self.correct(wide, features)
        blend, nudge = self.corrected_maps(features).split(1, 1)
        base = (-(depth + blend.sigmoid() * (fitted - depth) + nudge)).clamp(max=0.5).exp()

        trial = cues_after_dehazing(base, airlight, cues)
        maps = self.last_maps(self.finish(features, fine + self.take_trial(trial)))
        planes, applied = _assemble(maps, base, colour, haze_logit)
        drifted = airlight + self.drift(F.relu(wide)) * 0.5
        drifted = seen_in_opaque_fog(drifted, cell_colour, base, applied)
        # Doubt counts as fog, which hides only what is far away, and is left in.
        into_smoke = (smoke_logit.detach() / 2).clamp(0, 1) * towards_typical(
            0.4 + typical * 0.1, cell_colour, drifted, base, applied
        )
        offsets = torch.cat([cleaned, disparity], 1) * side
        return NetworkOutput(
            planes,
            drifted + into_smoke,
            airlight,
            haze_logit,
            smoke_logit,
            torch.cat([early, base], 1),
            offsets,
            match_logits,
        )

    def _stem(self, views: Tensor) -> Tensor:
        """The stem of `views * 4 - 2`, with that scaling moved into the weights."""
        weight, bias = self.stem.parameters()
        return F.conv2d(views, weight * 4, bias - 2 * weight.sum((1, 2, 3)), CELL)

    def _u_net(self, features: Tensor, partner: Tensor) -> tuple[Tensor, Tensor]:
        """Decoded features, and one vector that describes the whole pair."""
        skips = []
        for encoder in self.encoders:
            features = encoder(features)
            skips.append(features)
        cells = skips.pop().flatten(2)
        context = self.summarise(
            parallax.shared(torch.cat([cells.mean(2), cells.amax(2)], 1), partner)
        )
        features = features + self.spread(context)[..., None, None]
        for decoder in self.decoders:
            features = decoder(features, skips.pop())
        return features, context

    def _globals(
        self, colour: Tensor, vote: Tensor, context: Tensor, partner: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The airlight, from the cells that show it best, and whether there is any haze."""
        colours = colour.flatten(2)
        seen = parallax.shared(
            (colours @ (vote * 4).flatten(2).softmax(-1).transpose(1, 2))[..., 0], partner
        )
        brightest = parallax.shared(colours.amax(2), partner)
        answer = self.globals(torch.cat([context, seen * 4 - 3, brightest * 4 - 3], 1))[
            ..., None, None
        ]
        correction, doubt, haze_logit = answer.split([3, 1, 1], 1)
        return seen[..., None, None] + correction * doubt.sigmoid() * 0.5, haze_logit * 4 + 2


def _assemble(
    maps: Tensor, base: Tensor, colour: Tensor, haze_logit: Tensor
) -> tuple[Tensor, Tensor]:
    """The planes of an estimate, and the transmission that they apply to each cell's own colour.

    Both are twice as wide as `maps`, which has two columns a cell.
    """
    maps = maps.permute(0, 2, 3, 1).unflatten(3, (2, 6)).flatten(2, 3).permute(0, 3, 1, 2)
    detail, spare, slopes, curve = maps.split([1, 1, 3, 1], 1)
    colour = F.interpolate(colour, scale_factor=(1, 2), mode="bilinear")
    transmission = F.interpolate(base, scale_factor=(2, 4), mode="bilinear") + detail * 0.5
    # `spare` lets opaque fog be left alone while its transmission is still reported as low.
    applied = transmission + spare * 0.5
    level = applied - ((slopes + curve / 3) * colour).sum(1, keepdim=True)
    # Spoiling a clear picture costs more than missing a trace of haze, so doubt counts as clear.
    haze = (haze_logit / 2.5).clamp(0, 1)
    level, transmission = (plane * haze + (1 - haze) for plane in (level, transmission))
    return torch.cat([level, slopes * haze, curve * haze, transmission], 1), applied
