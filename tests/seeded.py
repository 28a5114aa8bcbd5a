"""Weights drawn from each tensor's name, so that two implementations can be given the same ones."""

import zlib

import numpy as np
import torch


def tensor(name, shape, gain):
    spread = np.random.default_rng(zlib.crc32(name.encode())).random(shape, np.float32) * 2 - 1
    kind = name.rpartition(".")[2]
    if kind == "num_batches_tracked":
        return torch.tensor(1)
    if kind == "weight" and len(shape) > 1:
        return torch.from_numpy(spread * np.float32((gain / np.prod(shape[1:])) ** 0.5))
    centre = {"weight": 0.6, "running_var": 1, "mean": 0.5, "std": 0.4}.get(kind, 0)
    # DCPDN divides by this layer's result, which must therefore stay clear of zero.
    centre += 3 * (name == "tran_dense.refine3.bias")
    return torch.from_numpy(centre + spread * np.float32(0.2 if centre else 0.05))


def picture(height, width):
    """1 x 3 x H x W: coloured waves, with grain."""
    y, x = np.indices((height, width))
    waves = [np.sin(x / period + y / (40 - period)) for period in (7, 13, 29)]
    grain = np.random.default_rng(0).random((3, height, width))
    return torch.tensor(0.4 + 0.3 * np.array(waves) + 0.2 * grain, dtype=torch.float32)[None]


def probes(result):
    """Values from all over a result, its corners included."""
    rows, columns = (np.linspace(0, side - 1, 4).astype(int) for side in result.shape[2:])
    return np.asarray(result)[0][:, rows[:, None], columns].ravel()
