import numpy as np
import pytest
from skimage import data
from skimage.color import rgb2hsv, rgb2lab

import unhaze
from unhaze.core.images import for_kernels
from unhaze.finish.contrast import local_contrast


def median_light(image):
    return np.median((image / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722])


def test_bright_stays_within_half_a_stop(photo):
    stops = {
        look: np.log2(median_light(unhaze.dehaze(photo, look=look).image) / median_light(photo))
        for look in ("physical", "bright")
    }
    assert stops["physical"] < -1
    assert -0.5 <= stops["bright"] <= 0


def test_natural_brightens_only_a_gloomy_result(scene, photo):
    dim = ((scene.clear[0, ::4, ::4] / 255) ** 2.5 * 150 + 90).astype(np.uint8)
    assert median_light(unhaze.dehaze(dim).image) > 1.3 * median_light(
        unhaze.dehaze(dim, look="physical").image
    )
    natural, physical = (
        unhaze.dehaze_pair(*scene.foggy, look=look)[0].image for look in ("natural", "physical")
    )
    np.testing.assert_array_equal(natural, physical)


def veiled_in(colour, clear):
    return (clear * 0.45 + np.multiply(colour, 0.55 * 255)).round().astype(np.uint8)


@pytest.mark.parametrize("method", ["auto", "dcp", "levels"])
def test_natural_leaves_no_gloom_after_any_method(scene, method):
    hazy = veiled_in([0.5] * 3, (scene.clear[0, ::3, ::3] / 255) ** 2.5 * 255)
    physical, natural = (
        np.median(rgb2lab(unhaze.dehaze(hazy, method, look=look).image)[..., 0])
        for look in ("physical", "natural")
    )
    assert physical < 30
    assert 31 < natural < 37


@pytest.mark.parametrize("method", ["auto", "cap"])
def test_dust_loses_much_of_its_colour(scene, method):
    dust = np.array([1, 0.8, 0.45])
    hazy = veiled_in(0.8 * dust, scene.clear[0, ::3, ::3] * dust)
    before, after = (
        np.hypot(*rgb2lab(image)[..., 1:].mean((0, 1)))
        for image in (hazy, unhaze.dehaze(hazy, method, look="natural").image)
    )
    assert after < 0.75 * before


def test_local_contrast_makes_no_halo_at_a_step():
    step = np.broadcast_to(np.repeat([60, 200], 160)[:, None], (240, 320, 3)).astype(np.uint8)
    sharpen = local_contrast(for_kernels(step), np.ones((96, 128)), 1, denoise=0)
    assert np.abs(np.int16(sharpen(for_kernels(step), (0, 0))) - step).max() <= 3


def test_strength_above_1_goes_further_even_if_no_haze_is_found(photo):
    clear = data.coffee()
    assert not unhaze.dehaze(clear).found_haze
    for image in (clear, photo):
        results = [unhaze.dehaze(image, strength=s, look="physical") for s in (1, 1.5, 2)]
        darkest = [result.image.min(2).mean() for result in results]
        assert darkest[0] > darkest[1] + 1 > darkest[2] + 2
        assert results[2].found_haze
    crop = results[2].dehaze_crop(photo[20:70, 30:99], top=20, left=30)
    assert np.abs(np.int16(crop) - results[2].image[20:70, 30:99]).max() <= 1


def test_luminance_only_keeps_hue_and_saturation(photo):
    result = unhaze.dehaze(photo / 255, luminance_only=True).image
    np.testing.assert_allclose(rgb2hsv(result)[..., 1], rgb2hsv(photo / 255)[..., 1], atol=1e-4)
    assert result.std() > 1.5 * (photo / 255).std()


@pytest.mark.parametrize("white", [True, np.uint8(255), 1.0])
def test_a_mask_is_honoured(photo, white):
    mask = np.full(photo.shape[:2], white)
    mask[:50] = 0
    result = unhaze.dehaze(photo, mask=mask).image
    np.testing.assert_array_equal(result[:50], photo[:50])
    np.testing.assert_array_equal(result[50:], unhaze.dehaze(photo).image[50:])
