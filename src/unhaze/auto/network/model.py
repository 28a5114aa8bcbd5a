"""The default network. It looks at small views and says how to dehaze the full-size ones.

1. Each view is described by physical cues, and matched to its partner by row attention.
2. A U-Net gives the airlight, a first optical depth and a cleaned disparity.
3. The disparity is refined to a fraction of a pixel, and one density is fitted to both views.
4. A local correction takes over where matching is unsure, fog is uneven or there is one view.
   It sees the cues as a first dehazing leaves them, and lets the airlight vary over the frame.

There is no batch norm: haze is read from absolute contrast, which batch statistics discard.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.auto.network import parallax
from unhaze.auto.network.airlight import seen_in_opaque_fog, towards_typical
from unhaze.auto.network.cues import CELL, blackness, cues_after_dehazing, read_cues, squash
from unhaze.auto.network.layers import Residual, UpBlock, conv, head
from unhaze.auto.network.stages import (
    Correction,
    FirstEstimate,
    Fit,
    Hints,
    Match,
    NetworkOutput,
    Seen,
)

WORKING_SIZE = (192, 512)


class AutoNet(nn.Module):
    onnx_inputs = ("views", (0,)), ("partner", (0,))  # each with its free axes
    onnx_outputs = "planes", "local_airlight", "airlight"
    # Dehazing begins at the first and is full at the second. Spoiling a clear picture costs more
    # than missing faint haze.
    haze_logits = 0.0, 2.5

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
        return self.estimate(views, partner, has_pairs, None)

    def estimate(
        self, views: Tensor, partner: Tensor, has_pairs: bool, hints: Hints | None
    ) -> NetworkOutput:
        seen = self._describe(views, partner)
        match = self._match(seen, has_pairs)
        first = self._first_estimate(seen, match, hints)
        fit = self._fit_density(seen, first)
        corrected = self._correct(seen, first, fit)
        planes, local_airlight = self._refine(seen, corrected, first.haze_logit)
        return NetworkOutput(
            planes,
            local_airlight,
            corrected.airlight,
            first.haze_logit,
            corrected.smoke_logit,
            torch.cat([fit.transmissions, corrected.transmission], 1),
            torch.cat([first.disparity_px, fit.disparity_px], 1) * seen.side,
            match.logits,
        )

    def _describe(self, views: Tensor, partner: Tensor) -> Seen:
        order = torch.arange(views.shape[0], device=views.device)
        side = (order - partner).to(views.dtype).sign().view(-1, 1, 1, 1)
        colour, cues, texture = read_cues(views)
        fine = F.relu(self._stem(views) + self.cue_stem(cues))
        fine = self.fine(fine.contiguous(memory_format=torch.channels_last))
        cell_colour = F.avg_pool2d(colour, 2)
        return Seen(partner, side, colour, cell_colour, cues, texture, fine, self.middle(fine))

    def _match(self, seen: Seen, has_pairs: bool) -> Match:
        if has_pairs:
            described = self.describe_texture(seen.texture) + self.describe_colour(seen.fine)
            offset, sureness, logits = self.attend(self.key(F.relu(described)), seen.partner)
            matched, sureness = offset.detach() * seen.side, sureness.detach()
            vote = (sureness * sureness) * (sureness * sureness)
            smoothed = parallax.local_mean(matched * vote, 5) / (
                parallax.local_mean(vote, 5) + 1e-9
            )
        else:
            matched = smoothed = sureness = logits = torch.zeros_like(seen.cell_colour[:, :1])
        height = torch.linspace(-1, 1, matched.shape[2], device=matched.device).view(-1, 1)
        everywhere = torch.ones_like(matched)
        cues = [
            squash(matched),
            squash(smoothed),
            smoothed / 32,
            sureness * seen.side.abs() * 2,
            seen.side * everywhere,
            height * everywhere,
        ]
        return Match(self.take_match(torch.cat(cues, 1)), matched, smoothed, logits)

    def _first_estimate(self, seen: Seen, match: Match, hints: Hints | None) -> FirstEstimate:
        features, context = self._u_net(seen.middle + match.features, seen.partner, hints)
        depth, keep, nudge, airlight_vote = self.first_maps(features).split(1, 1)
        raw, smoothed = match.disparity_px, match.smoothed_px
        cleaned = smoothed + (keep * 2 + 1).sigmoid() * (raw - smoothed) + nudge * 2
        airlight, haze_logit = self._globals(seen.cell_colour, airlight_vote, context, seen.partner)
        depth = F.softplus(depth * 2 - 1)
        return FirstEstimate(features, context, depth, cleaned, airlight, haze_logit)

    def _fit_density(self, seen: Seen, first: FirstEstimate) -> Fit:
        depth, cleaned = first.optical_depth, first.disparity_px
        aligned, evidence = parallax.align(
            seen.texture, seen.partner, (cleaned * seen.side).detach(), (2, 2 * CELL[1])
        )
        features = F.relu(first.features + self.take_alignment(evidence))
        accept, nudge, reading, trust = self.fit_maps(features).split(1, 1)
        disparity = cleaned + (accept + 1).sigmoid() * (aligned * seen.side - cleaned) + nudge
        trust = trust * 4 - depth.detach() * 2
        fitted = self.fit(disparity, depth + reading, trust, first.context, seen.partner)
        return Fit(features, disparity, fitted, torch.cat([-depth, -fitted], 1).exp())

    def _correct(self, seen: Seen, first: FirstEstimate, fit: Fit) -> Correction:
        depth, airlight = first.optical_depth, first.airlight
        darkest = (F.max_pool2d(-seen.cues[:, :1], 2) - 2) / (
            4 * airlight.mean(1, keepdim=True).clamp(min=0.1)
        )
        cues = [
            fit.transmissions * 4 - 2,
            (fit.optical_depth - depth).clamp(-1, 1) * 2,
            seen.cell_colour / airlight.clamp(min=0.1) * 3 - 2,
            darkest * 3 + 1.5,
            squash(fit.disparity_px),
            blackness(darkest + 1, fit.transmissions),
        ]
        features = F.relu(fit.features + self.take_fit(torch.cat(cues, 1)))
        wide = self.widen(features)
        summary = torch.cat([parallax.shared(wide.mean((2, 3)), seen.partner), first.context], 1)
        answer = self.reconsider(summary)[..., None, None]
        bias, change, typical, smoke_logit = answer.split([48, 3, 3, 1], 1)
        wide = wide + bias
        features = self.correct(wide, features)
        blend, nudge = self.corrected_maps(features).split(1, 1)
        depth = depth + blend.sigmoid() * (fit.optical_depth - depth) + nudge
        transmission, airlight = (-depth).clamp(max=0.5).exp(), airlight + change * 0.05
        return Correction(
            features, wide, transmission, airlight, 0.4 + typical * 0.1, smoke_logit * 2 - 2
        )

    def _refine(
        self, seen: Seen, corrected: Correction, haze_logit: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The planes and the local airlight."""
        base, airlight, colour = corrected.transmission, corrected.airlight, seen.cell_colour
        trial = self.take_trial(cues_after_dehazing(base, airlight, seen.cues))
        maps = self.last_maps(self.finish(corrected.features, seen.fine + trial))
        unsure, sure = self.haze_logits
        haze = ((haze_logit - unsure) / (sure - unsure)).clamp(0, 1)
        planes, applied = _assemble(maps, base, seen.colour, haze)
        drifted = airlight + self.drift(F.relu(corrected.wide_features)) * 0.5
        drifted = seen_in_opaque_fog(drifted, colour, base, applied)
        # Fill in opaque areas only when the smoke classifier is sure; distant fog is left as it is.
        is_smoke = (corrected.smoke_logit.detach() / 2).clamp(0, 1)
        filling = towards_typical(corrected.typical_colour, colour, drifted, base, applied)
        return planes, drifted + is_smoke * filling

    def _stem(self, views: Tensor) -> Tensor:
        """The stem of `views * 4 - 2`, with that scaling moved into the weights."""
        weight, bias = self.stem.parameters()
        return F.conv2d(views, weight * 4, bias - 2 * weight.sum((1, 2, 3)), CELL)

    def _u_net(
        self, features: Tensor, partner: Tensor, hints: Hints | None
    ) -> tuple[Tensor, Tensor]:
        """Decoded features, and one vector that describes the whole pair."""
        skips = []
        features = features + hints.middle if hints else features
        for level, encoder in enumerate(self.encoders):
            features = encoder(features)
            features = features + hints.deep if hints and level == 2 else features
            skips.append(features)
        cells = skips.pop().flatten(2)
        context = self.summarise(
            parallax.shared(torch.cat([cells.mean(2), cells.amax(2)], 1), partner)
        )
        context = context + hints.context if hints else context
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


def _assemble(maps: Tensor, base: Tensor, colour: Tensor, haze: Tensor) -> tuple[Tensor, Tensor]:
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
    level, transmission = (plane * haze + (1 - haze) for plane in (level, transmission))
    return torch.cat([level, slopes * haze, curve * haze, transmission], 1), applied
