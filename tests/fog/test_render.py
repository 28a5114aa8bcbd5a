import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from unhaze.core.scattering import unveil, veil
from unhaze.fog.render import (
    ray_distance_m,
    relative_depth,
    render,
    render_in_light,
    transmission_through,
)


@pytest.mark.parametrize("array", [np.array, torch.tensor])
def test_known_answer(array):
    transmission = transmission_through(0.01 * array(100.0))
    assert float(render(array(0.2), transmission, 0.8)) == pytest.approx(0.5793, abs=1e-4)


def test_gamma_blends_light():
    assert render(np.array(0.0), 0.75, 1.0, gamma=2) == pytest.approx(0.5)


def test_distance_follows_the_ray():
    distance = ray_distance_m(
        np.array([10.0, 10, 0]), np.array([0, 300, 0]), focal_px=400, baseline_m=0.5
    )
    assert distance[:2] == pytest.approx([20, 25])
    assert distance[2] > 1e5


def test_relative_depth_is_inverse_disparity_rescaled():
    assert relative_depth(np.array([0, 0.5, 1]), far_over_near=10) == pytest.approx([1, 1 / 11, 0])


@given(st.floats(0, 1), st.floats(0.01, 1), st.floats(0, 1))
def test_unveil_undoes_veil(clear, transmission, airlight):
    hazy = veil(clear, transmission, airlight)
    assert unveil(hazy, transmission, airlight) == pytest.approx(clear, abs=1e-9)


def test_srgb_is_blended_on_its_real_curve():
    # Half the light of white is the code value 187.5, and the curve is straight near black.
    assert 255 * render_in_light(np.array(0.0), 0.5, np.array(1.0)) == pytest.approx(
        187.52, abs=0.01
    )
    ramp = np.linspace(0, 1, 256)
    assert render_in_light(ramp, 1.0, np.array(0.8)) == pytest.approx(ramp, abs=1e-6)
    assert render_in_light(ramp[:10], 0.5, np.array(0.0)) == pytest.approx(ramp[:10] / 2, abs=1e-6)
