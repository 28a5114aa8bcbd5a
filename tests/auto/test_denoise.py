import cv2
import numpy as np
import pytest
import torch
from helpers import psnr
from skimage import data

import unhaze
from unhaze.auto.denoise import NoiseLevel, measure_noise
from unhaze.auto.network.stages import NetworkOutput
from unhaze.auto.recover import recover
from unhaze.auto.restore import restore
from unhaze.core.images import for_kernels

TRANSMISSION, AIRLIGHT = 0.2, 0.8
PLANES = np.array([TRANSMISSION, 0, 0, 0, 0], np.float32).reshape(5, 1, 1)
LIGHT = np.full((3, 1, 1), AIRLIGHT, np.float32)


def foggy(clear, deviation):
    noise = np.random.default_rng(0).normal(0, deviation, clear.shape)
    return (clear * TRANSMISSION + 255 * AIRLIGHT * (1 - TRANSMISSION) + noise).round().astype("u1")


def recovered(hazy, amount):
    hazy = for_kernels(hazy)
    noise = measure_noise(hazy, amount)
    return recover(
        hazy, (0, 0), frame=hazy.shape[:2], coefficients=PLANES, airlight=LIGHT, noise=noise
    )


@pytest.mark.parametrize("deviation", [1, 2, 3])
def test_noise_is_measured(deviation):
    grain = measure_noise(for_kernels(foggy(data.astronaut(), deviation)), 1).grain
    # A low quantile of the variance about a 3x3 mean reads a little under.
    assert 255 * grain**0.5 == pytest.approx(0.88 * deviation, rel=0.12)


def test_a_picture_with_no_noise_is_not_filtered():
    assert measure_noise(for_kernels(foggy(data.astronaut(), 0)), 1) == NoiseLevel()


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee", "camera"])
def test_noise_is_not_multiplied_with_the_scene(name):
    clear = np.atleast_3d(getattr(data, name)())
    plain, denoised = (psnr(recovered(foggy(clear, 2), amount), clear) for amount in (0, 1))
    assert plain == pytest.approx(20 * np.log10(255 * TRANSMISSION / 2), abs=0.7)
    assert denoised > plain + 2.5


def test_jpeg_blotches_are_not_brought_up(scene):
    coded = cv2.imencode(".jpg", scene.foggy[0], [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
    hazy = cv2.imdecode(coded, cv2.IMREAD_COLOR)

    def colour_noise(denoise):
        image = np.float32(unhaze.dehaze(hazy, denoise=denoise).image)
        return np.median(np.abs(cv2.Laplacian(image[..., 0] - image[..., 2], -1, ksize=5)))

    assert colour_noise(1) < 0.8 * colour_noise(0)


def test_the_loss_sees_what_the_user_sees():
    hazy = foggy(data.astronaut()[:192], 2)
    planes, light = (torch.tensor(maps)[None] for maps in (PLANES, LIGHT))
    views = torch.tensor(hazy).permute(2, 0, 1)[None] / 255
    seen = restore(NetworkOutput(planes, light, *[None] * 6), views).clear[0].permute(1, 2, 0)
    assert (
        psnr(seen.numpy() * 255, recovered(hazy, 1))
        > 50
        > psnr(seen.numpy() * 255, recovered(hazy, 0))
    )
