"""What must hold across fog and its removal, for any scene."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import psnr
from hypothesis import given, settings
from hypothesis import strategies as st
from street import RIG, street

import unhaze
from unhaze.core.scattering import unveil
from unhaze.geometry.reprojection import reproject

SEEDS = st.integers(0, 99)


@given(SEEDS, st.floats(0.001, 0.05), st.tuples(*[st.floats(0.2, 1)] * 3))
def test_fog_then_removal_is_the_identity(seed, beta, airlight):
    views, (disparity, _) = street(seed)
    clear = [np.float32(view / 255) for view in views]
    before = [array.copy() for array in (*clear, disparity)]
    options = {"rig": RIG, "beta": beta, "airlight": airlight, "exact": True}
    for view, fogged in zip(
        clear, unhaze.add_fog(*clear, disparity_px=disparity, **options), strict=True
    ):
        seen = fogged.transmission > 0.01
        restored = unveil(fogged.image[seen], fogged.transmission[seen, None], fogged.airlight)
        np.testing.assert_allclose(restored, view[seen], atol=1e-4)
    np.testing.assert_equal([*clear, disparity], before)


@given(SEEDS)
def test_mirroring_and_swapping_the_eyes_mirrors_the_reprojection(seed):
    rng = np.random.default_rng(seed)
    left = rng.integers(0, 9, (4, 8)).repeat(6, 1).astype(np.float32)
    right = reproject(left)
    back = reproject(np.ascontiguousarray(right[:, ::-1]))[:, ::-1]
    assert np.isfinite(back).mean() > 0.5
    np.testing.assert_array_equal(back[np.isfinite(back)], left[np.isfinite(back)])


@settings(max_examples=6)
@given(SEEDS)
def test_mirroring_and_swapping_the_eyes_mirrors_the_fog(seed):
    views, disparities = street(seed)
    options = {"rig": RIG, "beta": 0.02, "exact": True}
    plain = unhaze.add_fog(*views, disparity_px=disparities[0], **options)
    turned = [view[:, ::-1] for view in views[::-1]]
    mirrored = unhaze.add_fog(*turned, disparity_px=disparities[1][:, ::-1], **options)
    for first, second in zip(plain, mirrored[::-1], strict=True):
        assert np.mean(np.abs(first.transmission - second.transmission[:, ::-1]) < 0.01) > 0.97


def test_mirroring_and_swapping_the_eyes_mirrors_the_dehazing(scene):
    mirrored = unhaze.dehaze_pair(*scene.foggy[::-1, :, ::-1])
    for first, second in zip(unhaze.dehaze_pair(*scene.foggy), mirrored[::-1], strict=True):
        assert psnr(first.image, second.image[:, ::-1]) > 28
        assert np.abs(first.transmission - second.transmission[:, ::-1]).mean() < 0.04


@pytest.mark.parametrize("method", ["auto", "bidnet", "dcp", "bccr", "nonlocal", "levels"])
def test_threads_may_share_a_method(photo, method):
    def dehaze(top):
        return unhaze.dehaze(photo[top : top + 64], method).image

    tops = range(0, 60, 10)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(dehaze, tops)), list(map(dehaze, tops)))
