#!/usr/bin/env python3
"""Fit the head that labels training photographs, and write it over the shipped one.

python scripts/fit_labeller.py --pairs DIR ... --clear DIR ... --fog DIR ... --other DIR ...

Depth is learned from stereo pairs, and fog from the --fog and --clear folders. Regions are learned
from 120 clusters of DINOv2's patch features, which are kept in the weights file with their classes.
The clusters are model-labelled.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional as F

from unhaze.core.images import to_rgb8
from unhaze.core.shipped import shipped_file
from unhaze.geometry.matching import match_pair
from unhaze.io.folders import find_pairs, list_pictures
from unhaze.io.images import read_picture
from unhaze.training.labeller import REGIONS, FastDino, LabelHead

STEPS, BATCH = 1500, 24
# The square root of the nearness that far terrain is given, as no stereo pair measures it.
FAR_ROOT = 0.17


def read(path: Path) -> np.ndarray:
    return to_rgb8(read_picture(path).pixels)


def pair_examples(folder: Path, dino: FastDino) -> list[tuple[np.ndarray, np.ndarray]]:
    examples = []
    for names in find_pairs(list_pictures(folder)):
        pair = match_pair(*(read(folder / name) for name in names))
        if pair and pair.has_relief:
            disparity = cv2.resize(pair.dense_px()[0], (16, 16), interpolation=cv2.INTER_AREA)
            disparity -= min(disparity.min(), 0)
            root = np.sqrt(disparity / np.percentile(disparity, 97)).clip(0, 1)
            examples.append((dino.tokens(pair.views[0]), root))
    return examples


def fit(clusters: dict, pairs: list, clear: list, fog: list, other: list) -> dict:
    torch.manual_seed(0)
    head, roots = LabelHead(), torch.tensor(np.stack([root for _, root in pairs])).float()
    groups = [[tokens for tokens, _ in pairs], clear, fog, other]
    stacks = [torch.from_numpy(np.stack(group)) for group in groups]
    optimiser = torch.optim.AdamW(head.parameters(), 2e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=STEPS)
    count = BATCH // len(stacks)
    for _ in range(STEPS):
        drawn = [torch.randint(len(stack), (count,)) for stack in stacks]
        tokens = torch.cat([stack[i] for stack, i in zip(stacks, drawn, strict=True)]).float()
        nearest = (tokens[:, 1:] @ clusters["centres"].T).argmax(2).view(-1, 16, 16)
        classes = clusters["classes"][nearest]
        logits, root, is_fog = head(F.dropout(tokens, 0.2))
        is_far = classes[count:] == REGIONS.index("far terrain")
        loss = (
            F.cross_entropy(logits, classes, ignore_index=-1)
            + 4 * F.l1_loss(root[:count, 0], roots[drawn[0]])
            + 2 * ((root[count:, 0] - FAR_ROOT).abs() * is_far).mean()
            + 0.3 * F.softplus(torch.cat([is_fog[: 2 * count], -is_fog[2 * count : -count]])).mean()
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return head.state_dict() | {name: clusters[name] for name in ("centres", "classes")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("pairs", "clear", "fog", "other"):
        parser.add_argument(f"--{name}", type=Path, nargs="+", required=True)
    folders, dino = parser.parse_args(), FastDino()
    pairs = [example for folder in folders.pairs for example in pair_examples(folder, dino)]
    photos = (
        [dino.tokens(read(folder / name)) for folder in group for name in list_pictures(folder)]
        for group in (folders.clear, folders.fog, folders.other)
    )
    path = shipped_file("labeller", ".safetensors")
    save_file(fit(load_file(path), pairs, *photos), path)


if __name__ == "__main__":
    main()
