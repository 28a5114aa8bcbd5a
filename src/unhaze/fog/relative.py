"""LSFD's scene: depth from 0 to 1, blur that grows with it, and a MaxRGB airlight."""

from collections.abc import Sequence

import cv2
import numpy as np

from unhaze.core.images import colour_channels, storage_levels, with_channel_axis
from unhaze.fog.options import Relative
from unhaze.fog.render import relative_depth
from unhaze.fog.scene import ClearScene
from unhaze.geometry.scene_depth import SceneDepth, disparity_span

_BLUR_STEPS = 3


def relative_scene(
    images: Sequence[np.ndarray], scene_depth: SceneDepth, law: Relative
) -> ClearScene:
    far, near = disparity_span(scene_depth.nearness[0], scene_depth.nearness[0] > 0)
    depths = [
        relative_depth((nearness - far) / (near - far), far_over_near=law.far_over_near)
        for nearness in scene_depth.nearness
    ]
    blurred = [blur_by_depth(*eye, law.blur_px) for eye in zip(images, depths, strict=True)]
    airlight = max_rgb(images[0], law.airlight_percentile)
    return ClearScene(blurred, depths, scene_depth, airlight=airlight)


def max_rgb(image: np.ndarray, percentile: float) -> tuple[float, ...]:
    pixels = with_channel_axis(image)
    planes = [pixels[..., channel] for channel in range(colour_channels(pixels.shape[2]))]
    peaks = [
        plane.max() if percentile == 100 else np.percentile(plane, percentile) for plane in planes
    ]
    white = float(storage_levels(image.dtype)[0])
    return tuple(min(max(float(peak) / white, 0), 1) for peak in peaks) * (3 // len(planes))


def blur_by_depth(image: np.ndarray, depth: np.ndarray, far_sigma_px: float) -> np.ndarray:
    """A Gaussian of `far_sigma_px * depth` at each pixel, interpolated within a stack of blurs."""
    if far_sigma_px == 0:
        return image
    blurred, rounding = image.copy(), storage_levels(image.dtype)[1]
    pixels = with_channel_axis(blurred)
    shares = [(depth * _BLUR_STEPS - step).clip(0, 1) for step in range(_BLUR_STEPS)]
    for channel in range(colour_channels(pixels.shape[2])):
        sharp = pixels[..., channel].astype(np.float32)
        plane = sharp.copy()
        for step, share in enumerate(shares, 1):
            soft = cv2.GaussianBlur(sharp, (0, 0), far_sigma_px * step / _BLUR_STEPS)
            plane += share * (soft - plane)
        pixels[..., channel] = plane + rounding
    return blurred
