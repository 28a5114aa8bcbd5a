import cv2
import numpy as np
import pytest

from unhaze.core.resample import enlarge, shrink


@pytest.mark.parametrize("shape", [(400, 881), (193, 513), (1024, 2048)])
def test_shrinking_is_an_area_mean(shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    expected = cv2.resize(np.float32(image) / 255, (512, 192), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(
        shrink([image], (192, 512))[0].transpose(1, 2, 0), expected, atol=2e-3
    )


def test_enlarging_is_bilinear():
    plane = np.random.default_rng(0).random((9, 14), np.float32)
    np.testing.assert_allclose(enlarge(plane, (50, 61)), cv2.resize(plane, (61, 50)), atol=1e-4)


def test_transparent_pixels_take_the_visible_colour():
    image = np.zeros((8, 8, 4), np.uint8)
    image[:, :3], image[:, 3:] = (51, 102, 204, 255), (255, 0, 0, 0)
    np.testing.assert_allclose(
        shrink([image], (2, 2))[0].T, np.full((2, 2, 3), (0.2, 0.4, 0.8)), 1e-5
    )
