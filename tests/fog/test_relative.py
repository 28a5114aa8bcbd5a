import cv2
import numpy as np
import pytest
from film import made_up_still
from scipy import ndimage
from skimage.data import stereo_motorcycle
from street import SKYLINE, street

from unhaze import InputError, add_fog
from unhaze.fog.relative import blur_by_depth
from unhaze.geometry.contrib import enlarge_guided
from unhaze.geometry.reprojection import fill_from_behind


def test_fgi_beats_bilinear_near_depth_edges():
    image, _, truth = (np.ascontiguousarray(each[:, :740]) for each in stereo_motorcycle())
    dense = fill_from_behind(np.where(np.isfinite(truth), truth, np.nan))
    steps = cv2.morphologyEx(dense, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 2
    near_edges = ndimage.binary_dilation(steps, np.ones((5, 5))) & np.isfinite(truth)
    quarter = cv2.resize(dense, (185, 125), interpolation=cv2.INTER_AREA)
    guided, bilinear = (
        np.abs(enlarged - truth)[near_edges].mean()
        for enlarged in (
            enlarge_guided(quarter, quarter > 0, image),
            cv2.resize(quarter, (740, 500)),
        )
    )
    print(f"FGI {guided:.2f} px, bilinear {bilinear:.2f} px")
    assert guided < 0.75 * bilinear


def sheared(disparity_px):
    left = made_up_still(0, 600, len(disparity_px))[1]
    rows, columns = np.indices(left.shape[:2], np.float32)
    shifted = columns + np.float32(disparity_px)[:, None]
    return left, cv2.remap(left, shifted, rows, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)


@pytest.mark.parametrize("shifts", [(-12, 0, 20), (20, -12, 0)])
def test_planes_either_side_of_the_screen_keep_their_order(shifts):
    for fog in add_fog(*sheared(np.repeat(shifts, 100)), preset="lsfd", beta=2):
        # Depth is the inverse of disparity on [1/10, 1], rescaled to [0, 1].
        depths = (1 / np.interp(shifts, [-12, 20], [0.1, 1]) - 1) / 9
        levels = [np.median(band) for band in np.split(fog.transmission, 3)]
        assert levels == pytest.approx(np.exp(-2 * depths), abs=0.03)


def test_haze_is_smooth_through_zero():
    left, _ = add_fog(*sheared(np.linspace(-12, 20, 300)), preset="lsfd", beta=2)
    steps = np.diff(np.median(left.transmission, 1)[60:200:5])
    assert 0 < steps.min() < steps.max() < 0.025


def test_sky_is_at_the_far_end_and_marked_as_filled():
    for fog in add_fog(*street()[0], preset="lsfd", seed=3):
        assert 1 < fog.beta < 2.5
        assert fog.transmission[: SKYLINE - 3] == pytest.approx(np.exp(-fog.beta), abs=1e-3)
        assert fog.filled[: SKYLINE - 3].all()


@pytest.mark.parametrize("depth", [0, 0.5, 1])
def test_blur_follows_depth(depth):
    image = made_up_still(0)[0]
    blurred = blur_by_depth(image, np.full(image.shape[:2], depth, np.float32), 1.5)
    expected = ndimage.gaussian_filter(np.float32(image), (1.5 * depth,) * 2 + (0,), mode="mirror")
    assert np.abs(blurred - expected).mean() < 0.5


def test_a_photograph_with_a_map_and_what_is_refused():
    (image, _), (disparity, _) = street()
    fog = add_fog(image[..., 0], disparity_px=disparity, preset="lsfd", beta=1)
    assert (fog.transmission[70, 130], fog.transmission[40, 10]) == pytest.approx(
        (1, 1 / np.e), abs=1e-3
    )
    for options, cause in (
        ({"preset": "lsfd", "visibility_m": 50}, "no metres"),
        ({"blur_px": 1}, "only"),
    ):
        with pytest.raises(InputError, match=cause):
            add_fog(image, disparity_px=disparity, **options)
    with pytest.raises(InputError, match="too little parallax"):
        add_fog(image, image, preset="lsfd")
