import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unhaze.geometry.completion import find_donors, fit_planes


@given(st.floats(-0.5, 0.5), st.floats(-0.5, 0.5), st.integers(0, 999))
def test_a_plane_is_found_among_outliers(a, b, seed):
    rng = np.random.default_rng(seed)
    y, x = np.indices((16, 16)).reshape(2, -1) + 500
    truth = a * (x - 500) + b * (y - 500) + 40
    values = np.where(rng.random(256) < 0.4, rng.uniform(0, 100, 256), truth)
    [plane] = fit_planes(np.stack([x, y, values], 1), np.array([256]), np.array([True]))
    assert plane @ [x, y, np.ones(256)] == pytest.approx(truth, abs=0.2)


def test_ground_is_passed_on_and_sky_is_not():
    features, reliable = np.float32([[0], [1], [2], [3.1], [5]]), np.array([1, 0, 0, 0, 1], bool)
    assert find_donors(features, reliable, reliable).tolist() == [0, 0, 0, 0, 4]
    assert find_donors(features, reliable, np.arange(5) == 4).tolist() == [0, 0, 4, 4, 4]
