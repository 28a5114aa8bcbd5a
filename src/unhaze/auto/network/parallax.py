"""Reading depth from the other view: row attention, sub-pixel alignment, and the density fit.

A batch is a flat list of views, and `partner[i]` is the index of view i's other eye. A view that
has no other eye is its own partner, so one set of weights serves pairs and single images.
An offset is the column of a point in the partner minus its column here, in working pixels.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def shared(values: Tensor, partner: Tensor) -> Tensor:
    """The mean over both eyes, so that both get the same answer."""
    return (values + values.index_select(0, partner)) / 2


def local_mean(values: Tensor, size: int = 3) -> Tensor:
    return F.avg_pool2d(values, size, 1, size // 2)


class RowAttention(nn.Module):
    """BidNet's attention along rows, made to say where each cell's match lies.

    Every second key is also a query: with keys no finer than queries, a match that falls between
    two cells is often lost. Neighbouring rows vote together, so one answer serves two rows.
    """

    offsets_px: Tensor
    blend_rows: Tensor
    neighbours: Tensor

    def __init__(self, rows: int, columns: int, key_width_px: int) -> None:
        super().__init__()
        keys, heights = torch.arange(float(columns)), torch.arange(float(rows))
        closeness = (-((heights[::2, None] + 0.5 - heights) ** 2) / 4).exp()
        self.key_width_px = key_width_px
        self.register_buffer(
            "offsets_px", (keys - keys[::2, None]) * key_width_px, persistent=False
        )
        self.register_buffer(
            "blend_rows", closeness / closeness.sum(1, keepdim=True), persistent=False
        )
        self.register_buffer("neighbours", torch.arange(-1, 2), persistent=False)

    def forward(self, features: Tensor, partner: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The offset, how sure it is (0 to 1), and N x H/2 x queries x keys logits."""
        keys = features * (5 / (features * features).sum(1, keepdim=True).add(1e-6).sqrt())
        # ONNX Runtime pools faster than it slices.
        queries = F.avg_pool2d(keys, 1, (1, 2)).permute(0, 2, 3, 1)
        logits = queries @ keys.index_select(0, partner).transpose(1, 2)
        votes = (self.blend_rows @ logits.flatten(2)).unflatten(2, self.offsets_px.shape)
        # A far match needs more evidence than a near one.
        logits = votes - self.offsets_px.abs() / 32

        peak = logits.argmax(-1, keepdim=True).clamp(1, logits.shape[-1] - 2) + self.neighbours
        attention = logits.softmax(-1).gather(-1, peak)
        sureness = attention.sum(-1)
        position_px = (attention * peak).sum(-1) / sureness * self.key_width_px
        found = torch.stack([position_px + self.offsets_px[:, 0], sureness], 1)
        offset_px, sureness = F.interpolate(found, scale_factor=(2, 1)).split(1, 1)
        return offset_px, sureness, logits


def shift_along_rows(values: Tensor, offset_px: Tensor) -> Tensor:
    """Sample N x 1 x H x W `values` at each column plus its offset."""
    width = values.shape[-1]
    columns = torch.arange(width, device=values.device, dtype=values.dtype)
    position = (columns + offset_px).clamp(0.0, width - 1.001)
    before = position.floor()
    index = before.long()
    low, high = values.gather(3, index), values.gather(3, index + 1)
    return low + (high - low) * (position - before)


def align(
    texture: Tensor, partner: Tensor, offset_px: Tensor, cell: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """One Lucas-Kanade step from `offset_px`, which has a value a cell.

    Returns the corrected offset, and three maps of evidence on how far to trust it.
    """
    dense = F.interpolate(offset_px, scale_factor=cell, mode="bilinear")
    other = shift_along_rows(texture.index_select(0, partner), dense)
    total = F.pad(texture + other, (1, 1))
    slope, mismatch = (total[..., 2:] - total[..., :-2]) / 4, texture - other
    steepness = slope * slope
    products = [steepness * dense + slope * mismatch, steepness, mismatch * mismatch]
    pull, weight, error = (F.avg_pool2d(product, cell) for product in products)
    wide_weight = local_mean(weight)
    aligned = (local_mean(pull) + 0.01 * offset_px) / (wide_weight + 0.01)
    evidence = [(aligned - offset_px).clamp(-2, 2), wide_weight.sqrt() * 2, (error + 1e-4).sqrt()]
    return aligned, torch.cat(evidence, 1)


class DensityFit(nn.Module):
    """Fits optical depth = k / (disparity - disparity at infinity) + c over both views.

    With no calibration the disparity at infinity is unknown. So the fit is solved in closed form
    for several guesses (zero, as on a parallel rig, and points beyond the scene's own range),
    and a small network weighs the guesses by how well each fits.
    """

    beyond: Tensor
    has_constant: Tensor

    def __init__(self, context_width: int) -> None:
        super().__init__()
        # Standard deviations below the mean disparity. The negative one serves swapped eyes.
        beyond = torch.tensor([0.9, 1.3, 1.7, 2.3, 3.5, -1.7]).view(1, -1, 1)
        guesses = beyond.numel() + 2
        self.register_buffer("beyond", beyond, persistent=False)
        self.register_buffer(
            "has_constant", (torch.arange(guesses) > 0).float().view(1, -1, 1), persistent=False
        )
        self.judge = nn.Sequential(
            nn.Linear(context_width + 2 * guesses + 2, 64), nn.ReLU(), nn.Linear(64, guesses)
        )

    def forward(
        self,
        disparity_px: Tensor,
        optical_depth: Tensor,
        trust: Tensor,
        context: Tensor,
        partner: Tensor,
    ) -> Tensor:
        """The fitted optical depth. All maps are N x 1 x H x W; `trust` is in logits."""
        disparity, depth = disparity_px.flatten(2), optical_depth.flatten(2)
        weight = trust.flatten(2).softmax(-1).transpose(1, 2)

        def mean(values: Tensor) -> Tensor:
            return shared(values @ weight, partner)

        centre = mean(disparity).detach()
        spread = (mean((disparity - centre) * (disparity - centre)) + 0.04).sqrt().detach()
        nearness = (disparity - centre) / spread * self.beyond.sign() + self.beyond.abs()
        parallel = disparity / (centre.abs() + 0.5)
        distance = 1 / torch.cat([parallel, parallel, nearness], 1).clamp(min=0.04)

        distance = distance - mean(distance) * self.has_constant
        constant = mean(depth) * self.has_constant
        density = mean(distance * (depth - constant)) / (mean(distance * distance) + 1e-3)
        fits = density * distance + constant
        misfit = (mean((fits - depth) * (fits - depth)) + 1e-4).log()
        clues = [
            misfit - misfit.mean(1, keepdim=True),
            density.clamp(-2, 2),
            (centre / spread).clamp(-4, 4),
            spread.log(),
        ]
        choice = self.judge(torch.cat([context, torch.cat(clues, 1).flatten(1)], 1)).softmax(1)
        return (choice[:, None] @ fits).clamp(-0.5, 5.0).view_as(optical_depth)
