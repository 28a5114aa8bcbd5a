import numpy as np
import pytest
from skimage.data import stereo_motorcycle

from unhaze.geometry.invented import invent_nearness
from unhaze.geometry.matching import match_pair


@pytest.mark.parametrize(
    ("convergence", "row_error", "swapped"), [(0, 0, False), (35, 2, False), (0, 0, True)]
)
def test_disparity_agrees_with_middlebury(convergence, row_error, swapped):
    left, right, truth = stereo_motorcycle()
    right = np.roll(right, (row_error, convergence), (0, 1))
    pair = match_pair(right, left) if swapped else match_pair(left, right)
    assert np.isfinite(pair.dense_px()).all()
    error = np.abs(pair.dense_px()[0] + convergence - truth)[np.isfinite(truth)]
    assert np.median(error) < 0.6
    assert (error < 3).mean() > 0.8


def test_no_parallax_and_no_texture_are_noticed():
    left = stereo_motorcycle()[0]
    assert not match_pair(left, left).has_relief
    assert match_pair(left * 0, left * 0) is None


def test_invented_depth_puts_sky_at_infinity_and_ground_near():
    rng = np.random.default_rng(0)
    image = rng.integers(0, 120, (200, 300, 3), np.uint8)
    image[:70] = (150, 190, 240)
    nearness = invent_nearness(image, rng)
    assert (nearness[:68] == 0).all()
    assert nearness[170:].mean() > nearness[75:100].mean() > 0
