"""Time the metrics beside scikit-image, and the published priors beside public peers.

    .venv/bin/python benchmarks/methods.py

Each pair is timed turn about. BCCR's peer is left out unless `pip install image-dehazer` has been
run; that brings a second OpenCV, so use `--no-deps`.
"""

import importlib.util
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from interfaces import dark_channel, report, seconds, views_of
from skimage import color, metrics

import unhaze
from unhaze.benchmark.metrics import ciede2000, psnr, ssim


def compare(label: str, size: tuple[int, int], ours: Callable, theirs: Callable) -> None:
    own, other = np.array([(seconds(ours), seconds(theirs)) for _ in range(6)][1:]).T
    report(label, size, f"{np.median(own) * 1e3:7.1f} ms {np.median(other / own):6.2f}x")


def time_metrics(size: tuple[int, int]) -> None:
    truth = views_of(size)[0]
    image = unhaze.dehaze(truth).image
    gaussian = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    for ours, theirs in (
        (psnr, metrics.peak_signal_noise_ratio),
        (ssim, lambda *pair: metrics.structural_similarity(*pair, channel_axis=2, **gaussian)),
        (ciede2000, lambda *pair: color.deltaE_ciede2000(*map(color.rgb2lab, pair)).mean()),
    ):
        gap = abs(ours(image, truth) - theirs(image, truth))
        label = f"{ours.__name__}, off by {gap:.0e}"
        compare(label, size, partial(ours, image, truth), partial(theirs, image, truth))


def time_priors(size: tuple[int, int]) -> None:
    image = views_of(size)[0]
    for name in ("dcp", "cap", "bccr", "nonlocal", "grm"):
        dehaze = partial(unhaze.dehaze, image, name)
        compare(f"{name} / dark channel", size, dehaze, partial(dark_channel, image))
    if importlib.util.find_spec("image_dehazer"):
        from image_dehazer import remove_haze

        np.alltrue = np.all  # NumPy 2 removed this name, which the peer calls.
        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        peer = partial(remove_haze, bgr, showHazeTransmissionMap=False)
        compare("bccr / image-dehazer", size, partial(unhaze.dehaze, image, "bccr"), peer)


if __name__ == "__main__":
    time_metrics((1920, 1080))
    time_priors((881, 400))
    time_priors((2048, 1024))
