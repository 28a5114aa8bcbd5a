import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from skimage import color, metrics
from street import street
from torch.nn import functional as F

from unhaze.benchmark.metrics import ciede2000, lab_difference, psnr, ssim
from unhaze.benchmark.results import Interval, estimate, student_t
from unhaze.benchmark.scoring import StereoJudge

GAUSSIAN = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}


def reference_ssim(first, second, **options):
    planes = np.atleast_3d(first), np.atleast_3d(second)
    return metrics.structural_similarity(*planes, data_range=255, channel_axis=2, **options)


def assert_agree(image, truth):
    lab = color.rgb2lab(image), color.rgb2lab(truth)
    assert psnr(image, truth) == pytest.approx(metrics.peak_signal_noise_ratio(truth, image))
    assert ssim(image, truth) == pytest.approx(reference_ssim(image, truth, **GAUSSIAN), abs=1e-4)
    assert ciede2000(image, truth) == pytest.approx(color.deltaE_ciede2000(*lab).mean(), abs=1e-4)


def test_metrics_agree_with_scikit_image(scene):
    assert_agree(scene.foggy[0], scene.clear[0])


@given(
    st.integers(40, 70), st.integers(0, 255), st.integers(1, 255), st.booleans(), st.integers(0, 99)
)
def test_also_on_flat_grey_and_clipped_pictures(side, level, spread, is_grey, seed):
    noise = np.random.default_rng(seed).normal(level, spread, (2, side, 90, 1 if is_grey else 3))
    assert_agree(*noise.clip(0, 255).astype(np.uint8).repeat(3 if is_grey else 1, 3))


def test_the_variants_agree_with_their_sources(scene):
    pair = scene.foggy[0], scene.clear[0]
    luma = [color.rgb2ycbcr(view)[..., 0] for view in pair]
    x, y = tensors = [torch.tensor(view).permute(2, 0, 1)[:, None].double() for view in pair]
    shrunk = [F.adaptive_avg_pool2d(t, (250, 370))[:, 0].permute(1, 2, 0).numpy() for t in tensors]

    taps = torch.exp(-(torch.arange(-5.0, 6).double() ** 2) / 4.5)
    window = (taps[:, None] * taps / taps.sum() ** 2)[None, None]
    mx, my, xx, yy, xy = (F.conv2d(t, window, padding=5) for t in (x, y, x * x, y * y, x * y))
    padded = (2 * mx * my + 6.5025) * (2 * (xy - mx * my) + 58.5225)
    padded /= (mx**2 + my**2 + 6.5025) * (xx + yy - mx**2 - my**2 + 58.5225)

    expected = {
        "uniform": reference_ssim(*pair),
        "luma": reference_ssim(*luma, **GAUSSIAN),
        "shrunk": reference_ssim(*shrunk, **GAUSSIAN),
        "zero-padded": float(padded.mean()),
    }
    assert {name: ssim(*pair, name) for name in expected} == pytest.approx(expected, abs=1e-4)
    on_luma = metrics.peak_signal_noise_ratio(*luma, data_range=255)
    assert psnr(*pair, luma=True) == pytest.approx(on_luma, abs=1e-4)


def test_colour_difference_all_round_the_hue_circle():
    first, second = np.random.default_rng(0).uniform([0, -90, -90], [100, 90, 90], (2, 5000, 3))
    first[:50, 1:] = second[25:75, 1:] = 0
    assert lab_difference(first.T, second.T) == pytest.approx(color.deltaE_ciede2000(first, second))


def test_psnr_of_part_of_a_picture():
    truth, where = np.zeros((4, 4, 3), np.uint8), np.eye(4, dtype=bool)
    image = np.where(where[..., None], np.uint8(255), truth)
    assert [psnr(image, truth, where=mask) for mask in (where, ~where)] == [0, math.inf]


@pytest.mark.parametrize("freedom", [1, 2, 7, 49, 5000])
def test_students_t(freedom):
    assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), abs=1e-4)


def test_intervals_are_over_scenes():
    values = [20.0, 40, 27, 33]
    margin = stats.ttest_1samp(values, 0).confidence_interval().high - 30
    assert estimate(values, list("abcd")) == Interval(
        4, 30, pytest.approx(np.std(values, ddof=1)), pytest.approx(margin)
    )
    assert estimate(values * 10, list("abcd") * 10).margin == pytest.approx(margin)


def test_identical_images_are_left_out_of_a_mean():
    assert estimate([math.inf, 20], ["a", "b"]) == Interval(1, 20)
    assert estimate([math.inf], ["a"]) == Interval(0)


def test_the_stereo_judge():
    (left, right), (disparity, _) = street()
    judge = StereoJudge([left, right], disparity, filled=disparity == 0)
    perfect = judge.score([left, right])
    assert perfect["bad_matches"] < 3
    assert perfect["disagreement"] == 0
    assert judge.score([left // 2, right // 2])["disagreement"] == 0
    assert judge.score([left, right + 7])["disagreement"] == pytest.approx(7, abs=0.01)
    assert judge.score([left, left])["bad_matches"] == 100
