import numpy as np
import pytest
from helpers import psnr
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve
from skimage.restoration import denoise_tv_chambolle

import unhaze
from unhaze.methods.adapter import Photo
from unhaze.methods.priors import dcp, grm, wls
from unhaze.methods.priors.non_local import vote_for_airlight

PRIORS = ["dcp", "cap", "bccr", "nonlocal", "grm"]


@pytest.mark.parametrize("method", PRIORS)
def test_a_prior_takes_haze_out(scene, method):
    result = unhaze.dehaze(scene.foggy[0], method)
    assert psnr(result.image, scene.clear[0]) > psnr(scene.foggy[0], scene.clear[0]) + 2
    assert result.airlight == pytest.approx(scene.airlight, abs=0.15)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", [*PRIORS, "levels", "input"])
@given(
    st.sampled_from([(1, 1), (1, 9), (9, 1), (17, 30)]),
    st.sampled_from([(), (2,), (3,), (4,)]),
    st.sampled_from([(np.uint8, 255), (np.uint16, 65535), (np.float32, 1)]),
    st.sampled_from([(0, 0), (1, 1), (0, 1), (0.5, 0.51)]),
)
@example((1, 9), (), (np.float32, 1), (0, 1))
def test_any_picture_keeps_its_form(method, size, channels, storage, span):
    dtype, white = storage
    image = (np.random.default_rng(0).uniform(*span, (*size, *channels)) * white).astype(dtype)
    image.flags.writeable = False
    result = unhaze.dehaze(image, method)
    assert (result.image.shape, result.image.dtype) == (image.shape, image.dtype)
    assert np.isfinite(result.image).all()
    assert method != "input" or np.array_equal(result.image, image)
    assert channels not in [(2,), (4,)] or np.array_equal(result.image[..., -1], image[..., -1])


def test_a_pair_is_its_views_alone_and_strength_blends(photo):
    views = photo, photo[::-1].copy()
    for view, result in zip(views, unhaze.dehaze_pair(*views, "cap", 0.5), strict=True):
        halfway = view / 2 + unhaze.dehaze(view, "cap").image / 2
        assert np.abs(result.image - halfway).max() <= 1


def test_the_dark_channel_by_its_definition(photo):
    rough, airlight = dcp.estimate(Photo(photo))
    dark = ndimage.minimum_filter((photo / 255 / airlight).min(2), 15, mode="nearest")
    assert rough == pytest.approx(1 - 0.95 * dark, abs=1e-5)


def test_haze_lines_meet_at_the_airlight():
    rng, airlight = np.random.default_rng(0), np.array([0.7, 0.8, 0.9])
    t = np.linspace(0.03, 1, 200)[:, None, None]
    image = (rng.uniform(0, 0.6, (60, 3)) * t + airlight * (1 - t)) * 255
    assert vote_for_airlight(image.astype(np.uint8)) == pytest.approx(airlight, abs=0.05)


def test_weighted_least_squares_agrees_with_a_direct_solver(photo, monkeypatch):
    rng, grey = np.random.default_rng(0), photo[..., 1] / np.float32(255)
    values, trust = grey + rng.normal(0, 0.1, grey.shape), rng.uniform(0.001, 1, grey.shape)
    height, width = grey.shape
    steps = [sparse.diags([-1.0, 1], [0, 1], (side - 1, side)) for side in grey.shape]
    matrix = sparse.diags(trust.ravel())
    for step in sparse.kron(steps[0], sparse.eye(width)), sparse.kron(sparse.eye(height), steps[1]):
        matrix += step.T @ sparse.diags(0.1 / ((step @ grey.ravel()) ** 2 + 1e-5)) @ step
    exact = spsolve(matrix.tocsc(), (trust * values).ravel())
    assert np.abs(wls.smooth(values, trust, grey, 0.1).ravel() - exact).mean() < 0.003
    monkeypatch.setattr(wls, "STEPS", 1000)
    assert np.abs(wls.smooth(values, trust, grey, 0.1).ravel() - exact).max() < 1e-4


def test_residual_minimisation_is_total_variation_denoising(photo):
    change = photo[..., 0] / np.float32(255)
    expected = denoise_tv_chambolle(change, weight=0.1, eps=1e-9, max_num_iter=3000)
    assert np.abs(grm.flatten_change(change, np.ones_like(change)) - expected).mean() < 1e-3


def test_refinement_keeps_a_ramp():
    ramp = np.tile(np.linspace(0.2, 0.8, 50, dtype=np.float32), (40, 1))
    assert grm.refine(ramp, ramp * 0) == pytest.approx(ramp, abs=0.005)
