"""More contrast, as further estimates of haze that the full-size pass takes out."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unhaze.auto.denoise import measure_noise
from unhaze.auto.recover import recover
from unhaze.core.images import for_kernels
from unhaze.core.resample import shrink
from unhaze.core.result import CropDehazer

_SIZE = (96, 128)
# The most that local contrast grows, and the change by dehazing at which it grows that much.
_MOST_GAIN, _FULL_CHANGE = 0.3, 0.05
# Steps in brightness well above this are edges, which would get a halo.
_EDGE = 0.06


def dehazed_detail(hazy: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """A small map, from 0 in the sky and in what had no haze, to 1."""
    before, after = shrink([hazy, for_kernels(clear)], _SIZE)
    change = _mean(np.abs(after - before).max(0), 2)
    return ((change - 0.01) / _FULL_CHANGE).clip(0, 1) * _has_detail(before.mean(0))


def local_contrast(
    clear: np.ndarray, where: np.ndarray, lift: float, denoise: float
) -> CropDehazer:
    """Haze flattens what is behind it. This pass also takes out noise that `lift` brought up."""
    [small] = shrink([clear], _SIZE)
    grey, reach = small.mean(0), 4
    is_smooth = _EDGE**2 / (_mean(grey * grey, reach) - _mean(grey, reach) ** 2 + _EDGE**2)
    # As in a guided filter, each place takes the mean of the windows that cover it.
    weight = _mean(is_smooth, reach)
    base = _mean(is_smooth * _mean(small, reach), reach) / weight
    coefficients = np.zeros((5, *_SIZE), np.float32)
    coefficients[0] = 1 / (1 + _MOST_GAIN * where * weight)
    return _as_pass(clear, coefficients, base, denoise, max(lift, 1))


def second_pass(clear: np.ndarray, amount: float, denoise: float) -> CropDehazer:
    """Take out `amount`, up to 1, of the haze that a dark channel still finds."""
    [small] = shrink([clear], _SIZE)
    grey, reach = small.mean(0), 6
    darkest = _windows(small.min(0), 2).min((-2, -1))
    airlight = small[:, darkest >= np.percentile(darkest, 97)].mean(1).clip(0.2)
    airlight = (airlight + airlight.mean()) / 2
    veil = _windows((small / airlight[:, None, None]).min(0), 2).min((-2, -1)).clip(0, 1)
    rough = 1 - 0.65 * amount * veil * _has_detail(grey)
    # A guided filter, whose slope brings the picture's edges back at full size.
    mean, rough_mean = _mean(grey, reach), _mean(rough, reach)
    variance = _mean(grey * grey, reach) - mean * mean
    slope = (_mean(grey * rough, reach) - mean * rough_mean) / (variance + 1e-3)
    level, slope = _mean(rough_mean - slope * mean, reach), _mean(slope, reach) / 3
    coefficients = np.stack([level, slope, slope, slope, np.zeros_like(level)])
    return _as_pass(clear, coefficients, airlight[:, None, None], denoise)


def _as_pass(
    image: np.ndarray,
    coefficients: np.ndarray,
    airlight: np.ndarray,
    denoise: float,
    lift: float = 1,
) -> CropDehazer:
    return partial(
        recover,
        frame=image.shape[:2],
        coefficients=np.ascontiguousarray(coefficients, np.float32),
        airlight=np.ascontiguousarray(airlight, np.float32),
        noise=measure_noise(image, denoise, least_step=lift / 255),
        noise_kept=lift**-3,
    )


def _has_detail(grey: np.ndarray) -> np.ndarray:
    """From 0 in blank sky or fog, where only banding could be brought out, to 1."""
    detail = _mean(np.abs(grey - _mean(grey, 1)).clip(0, 2 / 255), 2)
    return ((detail * 255 - 0.25) / 0.5).clip(0, 1)


def _mean(planes: np.ndarray, reach: int) -> np.ndarray:
    down, across = (
        np.abs(np.arange(side)[:, None] - np.arange(side)) <= reach for side in planes.shape[-2:]
    )
    return (down / down.sum(1, keepdims=True)) @ planes @ (across / across.sum(0))


def _windows(plane: np.ndarray, reach: int) -> np.ndarray:
    return sliding_window_view(np.pad(plane, reach, "edge"), (2 * reach + 1,) * 2)
