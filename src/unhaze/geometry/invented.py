"""A plausible disparity for a photograph that has none, so that it can be fogged for training."""

import cv2
import numpy as np

from unhaze.geometry.contrib import smooth_within_edges
from unhaze.geometry.sky import find_sky


def invent_nearness(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """H x W in [0, 1], 0 at infinity: a ground plane with the picture's regions standing on it.

    It is not the true depth. What matters is that its edges follow the picture's, as real fog's do.
    """
    height, width = image.shape[:2]
    sky = find_sky(image)
    rows, columns = np.indices((height, width), np.float32)
    horizon = max(rng.uniform(-0.4, 0.35), sky.mean())
    tilt = rng.normal(0, 0.15) * (columns / width - 0.5)
    slope = (rows / height - horizon) / (1 - horizon) + tilt
    ground = rng.uniform(0.04, 0.2) + 0.8 * slope.clip(0, 1)

    seeds = np.zeros((height, width), np.int32)
    count = int(rng.integers(10, 40))
    places = rng.integers(height, size=count), rng.integers(width, size=count)
    seeds[places] = np.arange(1, count + 1)
    regions = cv2.watershed(cv2.GaussianBlur(image, (0, 0), 1.5), seeds)
    nearness = ground.copy()
    for label in range(1, count + 1):
        region = regions == label
        if region.any() and rng.random() < 0.6:
            foot = np.percentile(ground[region], 95)
            nearness[region] = foot * rng.uniform(0.8, 1.25)

    guide = cv2.GaussianBlur(image, (0, 0), 1).astype(np.float32) / 255
    weight = (regions > 0) & ~sky
    reach_px = width * rng.uniform(0.03, 0.2)
    nearness = smooth_within_edges(nearness, weight, guide, reach_px=reach_px, edge=0.7)
    return np.where(sky, 0, nearness.clip(0.02, 1)).astype(np.float32)
