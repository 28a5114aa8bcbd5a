"""Drawing clear stereo crops, with their disparity, from a corpus held on the training device."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from unhaze.auto.real_losses import RealHaze
from unhaze.fog.kinds import DUST
from unhaze.fog.synthetic.batch_random import BatchRandom, where_needed
from unhaze.fog.synthetic.camera import quantise, sharpened
from unhaze.fog.synthetic.crops import Crops, coordinates, sample
from unhaze.fog.synthetic.weather import colour_of
from unhaze.training.corpus import CorpusScene, UnitRig

# Of crops with one view and with two, the share from real pairs, if there are photographs too.
PAIR_SHARES = 0.25, 0.75
# Haze is met outdoors, so a photograph that shows the sky is drawn this much more often.
SKY_WEIGHT = 2.5


class _Group(NamedTuple):
    folder: PurePosixPath
    haze: str
    is_pair: bool


class SceneBank:
    def __init__(
        self,
        scenes: Iterable[CorpusScene],
        view_count: int,
        size: tuple[int, int],
        device: torch.device,
    ) -> None:
        """Scenes are taken one at a time, so that only the bank holds them all."""
        half = size[0] // 2, size[1] // 2
        self.views = torch.empty(view_count, 3, *size, dtype=torch.uint8, device=device)
        self.disparity = torch.empty(view_count, 1, *size, dtype=torch.half, device=device)
        self.regions = torch.zeros(view_count, 3, *half, dtype=torch.uint8, device=device)

        def resized(planes: np.ndarray, to: tuple[int, int], mode: str = "bilinear") -> Tensor:
            return F.interpolate(torch.from_numpy(planes).to(device).float(), to, mode=mode)

        eyes, rigs, groups, has_sky, end = [], [], [], [], 0
        for scene in scenes:
            place = slice(end, end := end + len(scene.views))
            self.views[place] = resized(scene.views, size, "bicubic").round().clamp(0, 255)
            self.disparity[place] = resized(scene.disparity[:, None], size)
            if scene.regions is not None:
                self.regions[place] = resized(scene.regions, half).round()
            eyes.append((place.start, end - 1))
            rigs.append(scene.rig or UnitRig())
            groups.append(
                _Group(PurePosixPath(scene.name).parent, scene.haze, len(scene.views) == 2)
            )
            has_sky.append(len(scene.views) == 1 and bool((scene.disparity < 0.01).mean() > 0.02))
        self.eyes, self.rigs = (
            torch.tensor(eyes, device=device),
            torch.tensor(rigs, device=device).T,
        )
        self.is_fog = torch.tensor([group.haze == "fog" for group in groups], device=device)
        odds = torch.stack([_odds(groups, has_sky, share) for share in PAIR_SHARES])
        self.odds = odds.cumsum(1).to(device)

    def draw(
        self,
        random: BatchRandom,
        size: tuple[int, int],
        span: tuple[Tensor, Tensor],
        *,
        misaligned: bool,
    ) -> Crops:
        """Crops of `size` that cover `span` of a frame's height and width.

        A photograph gets a second view by warping. `misaligned` adds convergence and row error.
        """
        chosen = self._choose(random)
        mirrored = random.chance(0.5)
        eyes = torch.where(mirrored.view(-1, 1), self.eyes[chosen].flip(1), self.eyes[chosen])
        is_photo = (eyes[:, 0] == eyes[:, 1]).view(-1, 1, 1, 1, 1)
        eyes, is_right = eyes[:, : random.views], random.eye_numbers
        direction = 1 - 2 * mirrored.float()

        stored = _take(self.disparity, eyes) * torch.where(
            is_photo, random.log_uniform(0.012, 0.1), 1
        )
        least = stored.amin((1, 3, 4), keepdim=True)
        infinity = torch.where(random.chance(0.75 if misaligned else 1), least.clamp(max=0), least)
        # Photographs are stored small, so they are mirrored outwards to keep some of them sharp.
        span_y, span_x = span[0], span[1] * torch.where(is_photo, random.uniform(1, 1.6), 1)
        x, y = coordinates(size, random.device)
        x = x * span_x * direction + random.uniform(-1, 1) * (1 - span_x).abs()
        y = y * span_y + random.uniform(-1, 1) * (1 - span_y)
        y = torch.where(random.chance(0.12 * misaligned) & is_photo, -y, y)
        frame_width_px = size[1] / span_x
        off_axis_px = torch.hypot(x, y * stored.shape[-2] / stored.shape[-1]) * frame_width_px / 2

        shift = (
            stored.mean((1, 3, 4), keepdim=True)
            * random.uniform(-0.3, 1.6)
            * random.chance(0.3 * misaligned)
        )
        row_error = (random.normal(0.003) + random.normal(0.002) * x) * random.chance(
            0.3 * misaligned
        )
        x, y = x - 2 * shift * direction * is_right, y + row_error * is_right
        warp = 2 * direction * is_photo * is_right
        x = where_needed(
            warp != 0, lambda: x + warp * sample(stored, x + warp * sample(stored, x, y), y), x
        )
        return Crops(
            sample(_take(self.views, eyes), x, y) / 255,
            (sample(stored, x, y) - infinity).clamp(min=0) * frame_width_px,
            (shift - infinity) * frame_width_px,
            off_axis_px,
            frame_width_px,
            self.rigs[:, chosen].view(3, -1, 1, 1, 1, 1),
            is_photo,
            sample(_take(self.regions, eyes), x, y) / 255,
        )

    def draw_photographs(self, random: BatchRandom, size: tuple[int, int]) -> RealHaze:
        """Plain crops, with any haze that they have already, in slightly other colours."""
        chosen = self._choose(random)
        x, y = coordinates(size, random.device)
        zoom, direction = random.uniform(0.7, 1.1).clamp(max=1), 1 - 2 * random.chance(0.5).float()
        x = x * zoom * direction + random.uniform(-1, 1) * (1 - zoom)
        y = y * zoom + random.uniform(-1, 1) * (1 - zoom)
        views, regions = (
            sample(_take(planes, self.eyes[chosen, :1]), x, y) / 255
            for planes in (self.views, self.regions)
        )
        gain = (random.normal(0.08) + random.normal(0.02, channels=3) - 0.02).exp()
        # Many are stored small, and a soft picture must not come to mean a hazy one.
        views = (sharpened(views, random.uniform(0, 2)) * gain).clamp(0, 1)
        # Few photographs of dust can be had, so some of fog are given its colour.
        is_fog = self.is_fog[chosen].view(-1, 1, 1, 1, 1)
        tint = colour_of(DUST, views) ** (random.uniform(0.1, 1.3) * random.chance(0.25) * is_fog)
        return RealHaze(quantise(views * tint)[:, 0], regions[:, 0], is_fog[:, 0], tint[:, 0])

    def _choose(self, random: BatchRandom) -> Tensor:
        odds = self.odds[random.views - 1]
        return torch.searchsorted(odds, random.uniform().flatten()).clamp(max=len(odds) - 1)


def _take(planes: Tensor, eyes: Tensor) -> Tensor:
    return planes.index_select(0, eyes.flatten()).unflatten(0, eyes.shape).float()


def _odds(groups: Sequence[_Group], has_sky: list[bool], pair_share: float) -> Tensor:
    """A folder counts by the square root of its size, so that one large source does not rule."""
    sizes = Counter(groups)
    odds = torch.tensor([sizes[group] ** -0.5 for group in groups])
    odds[torch.tensor(has_sky)] *= SKY_WEIGHT
    is_pair = torch.tensor([group.is_pair for group in groups])
    odds[is_pair] *= pair_share / odds[is_pair].sum()
    odds[~is_pair] *= (1 - pair_share) / odds[~is_pair].sum()
    return odds / odds.sum()
