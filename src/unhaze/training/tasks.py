"""What the one training loop needs to know about each network."""

from dataclasses import replace
from typing import Protocol

import torch
from torch import Tensor, nn

from unhaze.nn import losses
from unhaze.nn.auto import WORKING_SIZE
from unhaze.nn.stored import read_tensors
from unhaze.nn.weights import build_network
from unhaze.training import weather
from unhaze.training.blocks import BlockTransform
from unhaze.training.dice import Dice
from unhaze.training.recipe import Recipe, RunFolder
from unhaze.training.scenes import SceneBank, add_cutouts

BIDNET_CROP = (256, 384)
PERCEPTUAL_WEIGHT = 0.04


class Task(Protocol):
    network: nn.Module

    def draw(self, bank: SceneBank, dice: Dice) -> losses.Batch: ...

    def loss(self, batch: losses.Batch) -> Tensor: ...

    def dehaze(self, batch: losses.Batch) -> Tensor: ...


class AutoTask:
    def __init__(self, device: torch.device) -> None:
        self.network = build_network("auto").to(device)
        self.jpeg = BlockTransform().to(device)

    def draw(self, bank: SceneBank, dice: Dice) -> losses.Batch:
        zoom = dice.uniform(0.55, 1.2)
        span_y, span_x = ((zoom * dice.uniform(0.85, 1.15)).clamp(max=1) for _ in range(2))
        crops = add_cutouts(bank.draw(dice, WORKING_SIZE, (span_y, span_x), misaligned=True), dice)
        return weather.varied_fog(crops, dice, self.jpeg)

    def loss(self, batch: losses.Batch) -> Tensor:
        return losses.auto_loss(self.network(batch.hazy, batch.partner), batch)

    def dehaze(self, batch: losses.Batch) -> Tensor:
        return losses.restore(self.network(batch.hazy, batch.partner), batch.hazy)[0]


class BidNetTask:
    def __init__(self, recipe: Recipe, run: RunFolder, device: torch.device) -> None:
        self.recipe = recipe
        self.network = build_network("bidnet", recipe.ablation).to(device)
        self.vgg = None
        if needs_vgg(recipe):
            self.vgg = losses.Vgg16Features().to(device)
            self.vgg.load_state_dict(read_tensors(run.vgg, "vgg16", 1)[0])

    def draw(self, bank: SceneBank, dice: Dice) -> losses.Batch:
        zoom = dice.uniform(0.72, 1)
        span_y, span_x = (
            zoom * min(1, crop / side)
            for crop, side in zip(BIDNET_CROP, self.recipe.corpus_size, strict=True)
        )
        crops = bank.draw(dice, BIDNET_CROP, (span_y, span_x), misaligned=False)
        if self.recipe.ablation == "left-twice":
            views, disparity_px = (
                maps[:, :1].expand_as(maps) for maps in (crops.views, crops.disparity_px)
            )
            crops = replace(crops, views=views, disparity_px=disparity_px)
        return weather.paper_fog(crops, dice)

    def loss(self, batch: losses.Batch) -> Tensor:
        scored = slice(0, None, 2 if self.recipe.ablation == "left-only" else 1)
        hazy = batch.hazy.contiguous(memory_format=torch.channels_last)
        with torch.autocast("cuda", torch.bfloat16, enabled=hazy.is_cuda, cache_enabled=False):
            return losses.bidnet_loss(
                self.network(hazy),
                batch,
                scored=scored,
                vgg=self.vgg,
                perceptual_weight=PERCEPTUAL_WEIGHT,
            )

    def dehaze(self, batch: losses.Batch) -> Tensor:
        return self.network(batch.hazy).clear


def needs_vgg(recipe: Recipe) -> bool:
    return recipe.network == "bidnet" and recipe.ablation != "no-perceptual"


def make_task(recipe: Recipe, run: RunFolder, device: torch.device) -> Task:
    return AutoTask(device) if recipe.network == "auto" else BidNetTask(recipe, run, device)
