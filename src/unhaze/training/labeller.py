"""Labelling photographs with a model: depth, sky, far terrain, and whether they are hazy already.

A small head reads DINOv2's patch features. `scripts/fit_labeller.py` fits it.
"""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.core.shipped import shipped_file
from unhaze.datasets.films.outdoor import Dino
from unhaze.geometry.contrib import ximgproc
from unhaze.training.precision import fastest_dtype

# The head's classes. Pale ground is water, snow or sand, whose brightness is not haze.
REGIONS = "sky", "far terrain", "pale ground", "near"
# Far terrain counts as hazy if its darkest colours lie above this, over this share of the frame.
_VEIL, _LEAST_VEILED_SHARE = 0.24, 0.015


class Labels(NamedTuple):
    nearness: np.ndarray  # H x W in [0, 1], 0 in the sky
    regions: np.ndarray  # 3 x H x W in [0, 1]: the first three of REGIONS
    haze: str  # "none", "distant" or "fog"


class LabelHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.maps = nn.Sequential(
            nn.Conv2d(384, 64, 1),
            nn.GELU(),
            nn.Conv2d(64, 64, 3, padding=1, padding_mode="replicate"),
            nn.GELU(),
            nn.Conv2d(64, 64, 3, padding=2, dilation=2),
            nn.GELU(),
            nn.Conv2d(64, len(REGIONS) + 1, 1),
        )
        self.fog = nn.Linear(2 * 384, 1)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From N x 257 x 384: region logits, the square root of nearness, and a logit of fog."""
        patches = tokens[:, 1:].mT.unflatten(2, (16, 16))
        logits, root = self.maps(patches).split([len(REGIONS), 1], 1)
        whole = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        return logits, root.sigmoid(), self.fog(whole)[:, 0]


class FastDino(Dino):
    """The same network, with its heavy steps in torch."""

    def __init__(self) -> None:
        super().__init__()
        dtype = fastest_dtype(torch.device("cpu"))
        self._tensors = {name: torch.from_numpy(w).to(dtype) for name, w in self._weights.items()}

    def _linear(self, tokens: np.ndarray, name: str) -> np.ndarray:
        return self._project(torch.from_numpy(tokens), name).float().numpy()

    def _feed_forward(self, tokens: np.ndarray, layer: str) -> np.ndarray:
        hidden = self._project(torch.from_numpy(tokens), f"{layer}.mlp.fc1")
        return self._project(F.gelu(hidden), f"{layer}.mlp.fc2").float().numpy()

    def _attend(self, tokens: np.ndarray, layer: str) -> np.ndarray:
        query, key, value = (
            self._project(torch.from_numpy(tokens), f"{layer}.attention.attention.{name}")
            .view(1, len(tokens), 6, -1)
            .transpose(1, 2)
            for name in ("query", "key", "value")
        )
        mixed = F.scaled_dot_product_attention(query, key, value).transpose(1, 2)
        return (
            self._project(mixed.reshape(tokens.shape), f"{layer}.attention.output.dense")
            .float()
            .numpy()
        )

    def _project(self, tokens: Tensor, name: str) -> Tensor:
        weight, bias = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
        return F.linear(tokens.to(weight.dtype), weight.flatten(1), bias)


class Labeller:
    def __init__(self) -> None:
        self._dino, self._head = FastDino(), LabelHead()
        stored = load_file(shipped_file("labeller", ".safetensors"))
        self._head.load_state_dict({name: stored[name] for name in self._head.state_dict()})

    def __call__(self, image: np.ndarray) -> Labels:
        """Of an RGB uint8 picture."""
        return self.from_tokens(image, self._dino.tokens(image))

    @torch.no_grad()
    def from_tokens(self, image: np.ndarray, tokens: np.ndarray) -> Labels:
        logits, root, fog = self._head(torch.from_numpy(tokens).float()[None])
        coarse = torch.cat([logits.softmax(1)[0, :3], root[0]]).numpy()
        # DINOv2 keeps notes on the whole picture in a few blank patches, which then look like sky.
        enlarged = np.stack([cv2.resize(cv2.medianBlur(p, 3), image.shape[1::-1]) for p in coarse])
        sky = _snap_to_edges(enlarged[0], image)
        # Smoothed within the picture's edges, and without the sky's own values.
        guide = np.dstack([image[..., 0], image[..., 2], 255 * sky.astype(np.uint8)])
        land = (1 - enlarged[0]) ** 2 + 1e-3
        weighted = np.dstack([*(enlarged[1:] * land), land])
        smooth = ximgproc().dtFilter(guide, weighted, max(image.shape) / 12, 90).transpose(2, 0, 1)
        far, pale, root = smooth[:3] / smooth[3] * ~sky

        side = max(image.shape) // 25
        veil = cv2.erode(image.min(2) // 2 + image[..., 2] // 2, np.ones((side, side), np.uint8))
        is_distant = ((far > 0.6) & (veil > 255 * _VEIL)).mean() > _LEAST_VEILED_SHARE
        return Labels(
            np.where(sky, 0, (root**2).clip(0.015, 1)),
            np.stack([sky, far, pale]).clip(0, 1),
            "fog" if fog > 0 else "distant" if is_distant else "none",
        )


def _snap_to_edges(chance: np.ndarray, image: np.ndarray) -> np.ndarray:
    """A mask that a watershed grows from where `chance` is sure, and up to the picture's edges."""
    margin = np.ones([1 + side // 24 for side in chance.shape], np.uint8)
    sure = [cv2.erode(mask.astype(np.uint8), margin) > 0 for mask in (chance > 0.8, chance < 0.2)]
    seeds = np.select(sure, [1, 2]).astype(np.int32)
    if not (seeds == 1).any():
        return seeds == 1
    # The watershed overwrites its border.
    padded = np.pad(image, [(1, 1), (1, 1), (0, 0)], "edge")
    grown = cv2.watershed(padded, np.pad(seeds, 1, "edge"))[1:-1, 1:-1]
    return (grown == 1) | ((grown == -1) & (chance > 0.5))
