import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.data import stereo_motorcycle
from street import RIG, SKYLINE, street, true_transmission

from unhaze import InputError, Rig, add_fog
from unhaze.fog.scene import RENDERER_VERSION

VIEWS, DISPARITIES = street()
TRUTHS = [true_transmission(disparity, 0.03) for disparity in DISPARITIES]


def errors(results):
    return [np.abs(r.transmission - t).mean() for r, t in zip(results, TRUTHS, strict=False)]


def cut_out(disparity, seed):
    noise = np.random.default_rng(seed).normal(size=disparity.shape)
    blobs = cv2.GaussianBlur(noise, (0, 0), disparity.shape[1] / 45)
    return np.where(blobs > np.percentile(blobs, 70), np.nan, disparity)


@pytest.mark.parametrize(
    "density", [{"beta": 0.01}, {"visibility_m": 299.573}, {"amount": 1 - np.exp(-1)}]
)
def test_known_answer(density):
    fog = add_fog(np.full((9, 9, 3), 0.2), depth_m=np.full((9, 9), 100), airlight=0.8, **density)
    assert fog.image == pytest.approx(0.5793, abs=1e-4)
    assert fog.beta == pytest.approx(0.01, rel=1e-4)


@given(
    st.sampled_from([(1, 1), (10, 25), (4000, 3), (2, 300), (40, 50)]),
    st.sampled_from([(), (1,), (2,), (3,), (4,)]),
    st.sampled_from([(np.uint8, 255), (">u2", 65535), (np.float32, 1)]),
    st.floats(0, 0.95),
    st.integers(0, 99),
)
def test_removing_the_true_fog_returns_the_source(size, channels, storage, holes, seed):
    (dtype, white), rng = storage, np.random.default_rng(seed)
    image = (rng.random((*size, *channels)) * white).astype(dtype)[::-1]
    depth = np.where(rng.random(size) < holes, np.nan, rng.uniform(5, 100, size))
    depth[0, 0], image.flags.writeable = 50, False
    fog = add_fog(image, depth_m=depth, beta=0.01, airlight=0.7, sky=False)
    assert (fog.image.shape, fog.image.dtype) == (image.shape, image.dtype)
    assert np.array_equal(fog.filled, np.isnan(depth))

    clear, foggy = (np.atleast_3d(pixels) / white for pixels in (image, fog.image))
    t, colours = fog.transmission[..., None], 3 if clear.shape[2] > 2 else 1
    rounding = 1e-6 + 0.5 / white * (white > 1)
    assert (np.abs((foggy - 0.7) / t + 0.7 - clear) * t)[..., :colours].max() <= rounding
    assert np.array_equal(foggy[..., colours:], clear[..., colours:])


def test_exact_disparity_gives_the_papers_equations_in_both_views():
    results = add_fog(*VIEWS, disparity_px=DISPARITIES[0], rig=RIG, beta=0.03, exact=True)
    assert errors(results)[0] < 1e-5
    assert errors(results)[1] < 0.001
    assert not results[0].filled.any()
    assert results[1].filled[70, 141:155].all()
    assert not results[1].filled[70, 85:135].any()


def test_depth_is_along_the_axis_when_the_lens_is_known():
    with np.errstate(divide="ignore"):
        depth = 150 / DISPARITIES[0]
    options = {"depth_m": depth, "rig": RIG, "beta": 0.03, "exact": True}
    assert errors([add_fog(VIEWS[0], **options)])[0] < 1e-5
    assert max(errors(add_fog(*VIEWS, **options))) < 0.001


def test_a_matchers_outliers_are_replaced():
    disparity = DISPARITIES[0].copy()
    disparity[50:70, 170:190] = 50
    left, _ = add_fog(*VIEWS, disparity_px=disparity, rig=RIG, beta=0.03)
    assert np.abs(left.transmission - TRUTHS[0])[50:70, 170:190].mean() < 0.05
    assert left.filled[50:70, 170:190].mean() > 0.9


@pytest.mark.parametrize("views", [VIEWS, VIEWS[:1]])
def test_lidar_leaves_no_clear_hole_and_a_far_sky(views):
    lidar = np.full_like(DISPARITIES[0], np.nan)
    lidar[42::3, ::2] = DISPARITIES[0][42::3, ::2]
    results = add_fog(*views, disparity_px=lidar, rig=RIG, beta=0.03)
    results = results if len(views) == 2 else [results]
    assert max(errors(results)) < 0.02
    for fog in results:
        assert fog.transmission[: SKYLINE - 5].max() < 0.01
        assert fog.transmission.max() < TRUTHS[0].max() + 0.1
        assert fog.filled[:SKYLINE].all()


def test_a_white_wall_that_was_measured_is_not_sky():
    disparity = np.maximum(DISPARITIES[0], 4)
    disparity[5:20, 50:70] = np.nan
    fog = add_fog(VIEWS[0], disparity_px=disparity, rig=RIG, beta=0.03)
    assert fog.transmission[:SKYLINE].min() > 0.25


@pytest.mark.parametrize("row_error", [0, 3])
def test_a_bare_pair_is_matched(row_error):
    right = np.pad(VIEWS[1], [(row_error, 0), (0, 0), (0, 0)], mode="edge")[:120]
    left, fog = add_fog(VIEWS[0], right, rig=RIG, beta=0.03)
    assert errors([left])[0] < 0.02
    assert np.abs(fog.transmission[row_error:] - TRUTHS[1][: 120 - row_error]).mean() < 0.02
    left, _ = add_fog(VIEWS[0], right, amount=0.7)
    assert np.median(left.transmission[SKYLINE:]) == pytest.approx(0.3, abs=0.03)
    assert left.beta is None


@pytest.mark.parametrize("given_map", [False, True])
@pytest.mark.parametrize("shifts", [(-12, 0, 20), (20, 0, -12)])
def test_converged_planes_keep_their_order(shifts, given_map):
    left = np.ascontiguousarray(stereo_motorcycle()[0][200:380])
    disparity = np.repeat(shifts, 60)[:, None] + np.zeros(left.shape[:2])
    right = np.stack([np.roll(row, -int(d[0]), 0) for row, d in zip(left, disparity, strict=True)])
    for fog in add_fog(left, right, disparity_px=disparity if given_map else None):
        levels = [np.median(band) for band in np.split(fog.transmission, 3)]
        assert np.argsort(levels).tolist() == np.argsort(shifts).tolist()


def test_completion_on_the_motorcycle():
    left, right, disparity = stereo_motorcycle()
    rig = Rig(994.978, 0.193, (311.193, 254.877), 31.086)
    fog, _ = add_fog(left, right, disparity_px=cut_out(disparity, 0), rig=rig, amount=0.5)
    truth = true_transmission(disparity, fog.beta, rig)
    assert np.abs(fog.transmission - truth)[np.isfinite(disparity)].mean() < 0.02


@pytest.mark.parametrize(("holes", "bar"), [(False, 0.01), (True, 0.02)])
def test_the_right_view_agrees_with_middlebury(samples, holes, bar):
    folder = samples / "middlebury2014/trainingQ/Motorcycle"
    names = "im0.png", "im1.png", "disp0GT.pfm", "disp1GT.pfm"
    left, right, disparity, right_disparity = (np.asarray(Image.open(folder / n)) for n in names)
    disparity = cut_out(disparity, 0) if holes else disparity
    _, fog = add_fog(left, right, disparity_px=disparity, rig=Rig.load(folder / "calib.txt"))
    right_camera = Rig(999.421, 0.193001, (326.96, 252.932), 32.778)
    truth = true_transmission(right_disparity, fog.beta, right_camera)
    error = np.abs(fog.transmission - truth)[np.isfinite(right_disparity)].mean()
    print(f"median t {np.median(fog.transmission):.3f}, mean error {error:.4f}")
    assert error < bar


def test_the_renderer_is_as_its_version_says():
    results = add_fog(*VIEWS, disparity_px=cut_out(DISPARITIES[0], 1), rig=RIG, preset="bidnet")
    means = [fog.image.reshape(2, -1).mean(1) for fog in results]
    assert (RENDERER_VERSION, results[0].beta) == (1, 0.01)
    assert np.ravel(means) == pytest.approx([174.96, 113.78, 174.97, 113.6], abs=0.2)


@pytest.mark.parametrize("linear", [False, True])
def test_no_fog_changes_nothing(linear):
    fog = add_fog(VIEWS[0], disparity_px=DISPARITIES[0], amount=0, linear=linear)
    assert np.array_equal(fog.image, VIEWS[0])


def test_a_map_that_the_views_do_not_confirm_is_used_with_a_notice():
    fog, _ = add_fog(VIEWS[0], street(1)[0][1] * 0, disparity_px=DISPARITIES[0], rig=RIG, beta=0.03)
    assert errors([fog])[0] < 0.01
    assert "unchecked" in fog.notices[0]


@pytest.mark.parametrize(
    ("views", "options", "cause"),
    [
        (VIEWS[:1], {}, "needs distance"),
        (VIEWS, {"beta": 0.01}, "need metres"),
        (VIEWS, {"amount": 1}, "amount must be"),
        (VIEWS, {"amount": 0.5, "beta": 1}, "only one"),
        (VIEWS, {"airlight": 200}, "airlight must be"),
        (VIEWS, {"rig": RIG, "beta": float("nan")}, "beta must be"),
        (VIEWS, {"depth_m": DISPARITIES[0]}, "needs a calibration"),
        (VIEWS, {"disparity_px": DISPARITIES[0] / 16}, "multiplied by 16"),
        (VIEWS, {"disparity_px": -DISPARITIES[0]}, "multiplied by -1"),
        (VIEWS, {"disparity_px": DISPARITIES[0][1:]}, "differ in size"),
        (VIEWS, {"disparity_px": DISPARITIES[0] * np.nan}, "no pixel"),
        (VIEWS[::-1], {"rig": RIG}, "swapped"),
        (VIEWS[:1] * 2, {}, "too little parallax"),
        ([view[:8, :22] for view in VIEWS], {}, "too little parallax"),
    ],
)
def test_bad_input_names_its_cause(views, options, cause):
    with pytest.raises(InputError, match=cause):
        add_fog(*views, **options)
