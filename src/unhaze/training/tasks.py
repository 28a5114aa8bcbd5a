"""What the one training loop needs to know about each network."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.auto import losses
from unhaze.auto.network.model import WORKING_SIZE
from unhaze.auto.real_losses import RealHaze, clear_loss, real_haze_loss
from unhaze.auto.restore import restore
from unhaze.fog.synthetic import batches
from unhaze.fog.synthetic.batch_random import BatchRandom
from unhaze.fog.synthetic.batches import Batch
from unhaze.fog.synthetic.crops import add_cutouts
from unhaze.fog.synthetic.jpeg import BlockTransform
from unhaze.io.tensors import read_tensors
from unhaze.methods.bidnet.losses import Vgg16Features, bidnet_loss
from unhaze.methods.weights import build_network
from unhaze.training.corpus import PackedScene, open_corpus
from unhaze.training.precision import narrow_convolutions
from unhaze.training.recipe import Recipe, RunFolder
from unhaze.training.scenes import SceneBank

BIDNET_CROP = (256, 384)
PERCEPTUAL_WEIGHT = 0.04
REAL_HAZE_WEIGHT = 2.5
HELD_OUT_ONE_IN = 25


class Task(Protocol):
    network: nn.Module
    can_replay: bool  # true if a step runs wholly on the device

    def draw(self, count: int, *, held_out: bool = False) -> Any: ...

    def loss(self, batch: Any, /) -> Tensor: ...

    def score(self, batch: Any, /) -> Tensor:
        """The PSNR of each example, or NaN for one that does not count."""


Item = TypeVar("Item")


def split(
    items: Sequence[Item], sequence_of: Callable[[Item], str]
) -> tuple[list[Item], list[Item]]:
    """What to train on and what to hold out, by whole sequences. A lone one serves as both."""
    ordered = sorted(items, key=lambda item: zlib.crc32(sequence_of(item).encode(errors="replace")))
    names = list(dict.fromkeys(map(sequence_of, ordered)))
    held = set(names[: max(1, len(names) // HELD_OUT_ONE_IN)])
    held_out = [item for item in ordered if sequence_of(item) in held]
    return [item for item in ordered if sequence_of(item) not in held] or held_out, held_out


def psnr_of(result: Tensor, target: Tensor, scored: Tensor) -> Tensor:
    error = (result.clamp(0, 1) - target).square().mean(1, keepdim=True)
    return -10 * ((error * scored).sum((1, 2, 3)) / scored.sum((1, 2, 3))).log10()


class FoggedTask(ABC):
    """Training on clear scenes, under fog that is drawn afresh."""

    can_replay = True
    learns_real_haze = False

    def __init__(self, recipe: Recipe, run: RunFolder, device: torch.device) -> None:
        self.network = build_network(recipe.network, recipe.ablation).to(device)
        self._recipe, self._device = recipe, device
        scenes = open_corpus(run.corpus)
        self._banks = self._banks_of([scene for scene in scenes if scene.haze == "none"])
        hazy = [scene for scene in scenes if scene.haze != "none" and self.learns_real_haze]
        self._real_banks = self._banks_of(hazy) if hazy else []

    def _banks_of(self, scenes: Sequence[PackedScene]) -> list[SceneBank]:
        """To train on, and held out."""
        size, device = self._recipe.corpus_size, self._device
        return [
            SceneBank((s.unpack() for s in part), sum(s.view_count for s in part), size, device)
            for part in split(scenes, lambda scene: scene.sequence)
        ]

    @abstractmethod
    def fog(self, bank: SceneBank, random: BatchRandom) -> Batch: ...

    def foggy_batch(self, count: int, *, held_out: bool, views: int = 2) -> Batch:
        bank = self._banks[held_out]
        if self._device.type != "cpu":
            return self.fog(bank, BatchRandom(count, self._device, views))
        # One at a time, each pair skips the effects that it does not get.
        return Batch.join(
            [self.fog(bank, BatchRandom(1, self._device, views)) for _ in range(count)]
        )


def foggy_psnr(result: Tensor, batch: Batch) -> Tensor:
    """Of the foggy views, where a tenth of the light gets through."""
    scored = (batch.transmission >= 0.1) & (batch.transmission.amin((2, 3), keepdim=True) < 1)
    return psnr_of(result, batch.target, scored)


class Mixture(NamedTuple):
    """A single view for each pair. Kept apart, single views skip the matching."""

    pairs: Batch
    singles: Batch


class AutoTask(FoggedTask):
    def __init__(self, recipe: Recipe, run: RunFolder, device: torch.device) -> None:
        super().__init__(recipe, run, device)
        self._jpeg = BlockTransform().to(device)

    def fog(self, bank: SceneBank, random: BatchRandom) -> Batch:
        zoom = random.uniform(0.55, 1.3)
        span_y, span_x = ((zoom * random.uniform(0.85, 1.15)).clamp(max=1) for _ in range(2))
        crops = add_cutouts(
            bank.draw(random, WORKING_SIZE, (span_y, span_x), misaligned=True), random
        )
        return batches.varied_fog(crops, random, self._jpeg, for_photos=self.learns_real_haze)

    def draw(self, count: int, *, held_out: bool = False) -> Mixture:
        return Mixture(
            self.foggy_batch(count, held_out=held_out),
            self.foggy_batch(count, held_out=held_out, views=1),
        )

    def loss(self, mixture: Mixture, /) -> Tensor:
        pairs, singles = mixture
        of_pairs = losses.auto_loss(self.network(pairs.hazy, pairs.partner), pairs)
        alone = self.network(singles.hazy, singles.partner, has_pairs=False)
        return (2 * of_pairs + losses.auto_loss(alone, singles, in_twos=False)) / 3

    def score(self, mixture: Mixture, /) -> Tensor:
        pairs, singles = (
            foggy_psnr(restore(self.network(b.hazy, b.partner), b.hazy)[0], b) for b in mixture
        )
        return torch.cat([pairs[::2], singles])


class Photos(NamedTuple):
    fogged: Batch
    real: RealHaze | None
    # Cropped just as `real` is, or the network would take any plain photograph for a hazy one.
    clear: Tensor


class PhotoTask(AutoTask):
    """For two pairs in the recipe: three views under rendered haze, two of real haze, one clear."""

    learns_real_haze = True

    def __init__(self, recipe: Recipe, run: RunFolder, device: torch.device) -> None:
        super().__init__(recipe, run, device)
        # Not for pairs, whose training must give the same weights on any number of processes.
        narrow_convolutions(self.network, device)

    def draw(self, count: int, *, held_out: bool = False) -> Photos:  # type: ignore[override]
        def photographs(banks: list[SceneBank], number: int) -> RealHaze:
            random = BatchRandom(number, self._device, 1)
            return banks[held_out].draw_photographs(random, WORKING_SIZE)

        half = -(-count // 2)
        return Photos(
            self.foggy_batch(count + half, held_out=held_out, views=1),
            photographs(self._real_banks, count) if self._real_banks else None,
            photographs(self._banks, half).hazy,
        )

    def loss(self, photos: Photos, /) -> Tensor:  # type: ignore[override]
        fogged, real, clear = photos
        loss = losses.auto_loss(self.network(fogged.hazy), fogged, in_twos=False)
        loss = loss + REAL_HAZE_WEIGHT * clear_loss(self.network(clear), clear)
        if real is None:
            return loss
        output = self.network(real.hazy)
        regions = F.adaptive_avg_pool2d(real.regions, output.region_logits.shape[2:])
        recognition = F.binary_cross_entropy_with_logits(output.region_logits, regions)
        return loss + REAL_HAZE_WEIGHT * real_haze_loss(output, real) + recognition

    def score(self, photos: Photos, /) -> Tensor:  # type: ignore[override]
        fogged = photos.fogged
        return foggy_psnr(restore(self.network(fogged.hazy), fogged.hazy).clear, fogged)


class BidNetTask(FoggedTask):
    def __init__(self, recipe: Recipe, run: RunFolder, device: torch.device) -> None:
        super().__init__(recipe, run, device)
        self._vgg = None
        if recipe.needs_vgg:
            self._vgg = Vgg16Features().to(device)
            self._vgg.load_state_dict(read_tensors(run.vgg, "vgg16", 1)[0])

    def fog(self, bank: SceneBank, random: BatchRandom) -> Batch:
        zoom = random.uniform(0.72, 1)
        span_y, span_x = (
            zoom * min(1, crop / side)
            for crop, side in zip(BIDNET_CROP, self._recipe.corpus_size, strict=True)
        )
        crops = bank.draw(random, BIDNET_CROP, (span_y, span_x), misaligned=False)
        if self._recipe.ablation == "left-twice":
            views, disparity_px = (
                maps[:, :1].expand_as(maps) for maps in (crops.views, crops.disparity_px)
            )
            crops = replace(crops, views=views, disparity_px=disparity_px)
        return batches.paper_fog(crops, random)

    def draw(self, count: int, *, held_out: bool = False) -> Batch:
        return self.foggy_batch(count, held_out=held_out)

    def loss(self, batch: Batch) -> Tensor:
        scored = slice(0, None, 2 if self._recipe.ablation == "left-only" else 1)
        hazy = batch.hazy.contiguous(memory_format=torch.channels_last)
        with torch.autocast("cuda", torch.bfloat16, enabled=hazy.is_cuda, cache_enabled=False):
            return bidnet_loss(
                self.network(hazy),
                batch,
                scored=scored,
                vgg=self._vgg,
                perceptual_weight=PERCEPTUAL_WEIGHT,
            )

    def score(self, batch: Batch) -> Tensor:
        return foggy_psnr(self.network(batch.hazy).clear, batch)[::2]
