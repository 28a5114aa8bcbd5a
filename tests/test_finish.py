import numpy as np
import pytest
from skimage.color import rgb2hsv

import unhaze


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
    np.testing.assert_array_equal(
        unhaze.dehaze(photo).image, unhaze.dehaze(photo, look="physical").image
    )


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
