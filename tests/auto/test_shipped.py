"""What the shipped weights must do, on scenes that they were not trained on."""

import cv2
import numpy as np
import pytest
from helpers import dehazed_frame, known_failure, psnr
from skimage import data
from skimage.color import rgb2lab

import unhaze
from unhaze.core.scattering import veil


def to_uint8(image):
    return (np.clip(image, 0, 1) * 255).round().astype(np.uint8)


def test_a_pair_comes_out_clear_with_the_true_haze(scene):
    results = unhaze.dehaze_pair(*scene.foggy)
    np.testing.assert_array_equal(results[0].airlight, results[1].airlight)
    np.testing.assert_allclose(results[0].airlight, scene.airlight, atol=0.05)
    for result, clear, transmission in zip(results, scene.clear, scene.transmission, strict=True):
        assert psnr(result.image, clear) > 26
        assert np.abs(result.transmission - transmission).mean() < 0.05


# It is so nearly 1 dB that another CPU's rounding could pass.
@pytest.mark.parametrize("least_db", [0.5, known_failure(1, strict=False)])
def test_the_second_view_helps(scene, least_db):
    alone, paired = unhaze.dehaze(scene.foggy[0]), unhaze.dehaze_pair(*scene.foggy)[0]
    assert psnr(paired.image, scene.clear[0]) > psnr(alone.image, scene.clear[0]) + least_db


@pytest.mark.parametrize(("rows", "columns"), [(0, 35), (2, 0), (-1, 70)])
def test_converged_and_misaligned_cameras(scene, rows, columns):
    right = np.roll(scene.foggy[1], (rows, columns), (0, 1))
    assert psnr(unhaze.dehaze_pair(scene.foggy[0], right)[0].image, scene.clear[0]) > 24


def test_the_same_image_twice_is_like_one(scene):
    left, right = unhaze.dehaze_pair(scene.foggy[0], scene.foggy[0])
    assert psnr(left.image, right.image) > 35
    assert psnr(left.image, dehazed_frame(scene.foggy[0])) > 30


@pytest.mark.parametrize("gains", [(1.04, 1, 0.96), (0.98, 1.04, 0.98), (0.95, 1.02, 1.03)])
def test_unequal_white_balance_is_not_amplified(scene, gains):
    _, expected = unhaze.dehaze_pair(*scene.foggy / 255)
    _, tinted = unhaze.dehaze_pair(scene.foggy[0] / 255, scene.foggy[1] / 255 * gains)
    colour_shift = (tinted.image / gains - expected.image).mean((0, 1))
    assert np.ptp(colour_shift) < 0.015


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "rocket", "coffee"])
def test_clear_photos_are_left_alone(name):
    image = getattr(data, name)()
    assert psnr(unhaze.dehaze(image).image, image) > 40


@pytest.mark.parametrize(
    ("width", "factor"), [(2960, 2), (2960, 4), (740, 2), known_failure(740, 4)]
)
def test_the_look_does_not_depend_on_resolution(scene, width, factor):
    def shrunk(image):
        return cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)

    image = cv2.resize(scene.foggy[0, :, :740], (width, width * 500 // 740))
    assert psnr(shrunk(unhaze.dehaze(image).image), unhaze.dehaze(shrunk(image)).image) > 35


def test_a_blown_highlight_is_not_taken_for_haze(scene):
    image = cv2.circle(scene.foggy[0].copy(), (500, 100), 34, (255, 255, 255), -1)
    result = unhaze.dehaze(image)
    np.testing.assert_allclose(result.airlight, unhaze.dehaze(scene.foggy[0]).airlight, rtol=0.02)
    assert not ((result.image == 255) & (image < 255)).any()


def test_grey_stays_neutral():
    ramp = np.broadcast_to(np.linspace(0, 1, 400)[:, None], (300, 400, 3))
    result = unhaze.dehaze(to_uint8(veil(ramp, 0.5, 0.8))).image
    assert np.ptp(result, axis=2).max() == 0


@pytest.mark.parametrize("sky", [(0.8, 0.8, 0.8), (0.62, 0.72, 0.86)])
def test_sky_gains_no_grain_and_no_rim(sky):
    rng = np.random.default_rng(0)
    rows, columns = np.indices((600, 900))
    above = 330 + 40 * np.sin(columns / 90) - rows
    rock = (
        0.45 * np.array(sky)
        + cv2.GaussianBlur(rng.normal(0, 0.12, above.shape), (0, 0), 2)[..., None]
    )
    image = np.where(above[..., None] > 0, sky + rows[..., None] * 1e-4, rock)
    image = to_uint8(image + rng.normal(0, 1 / 255, image.shape))
    result = np.float32(unhaze.dehaze(image).image)
    assert np.diff(result[:250], axis=1).std() < 2 * np.diff(np.float32(image[:250]), axis=1).std()
    change = (result - image).mean(2)
    assert (
        abs(change[(above > 1) & (above < 8)].mean() - change[(above > 30) & (above < 60)].mean())
        < 3
    )


@pytest.mark.parametrize(("bands", "share"), [((0, 0.4, 0.8), 0.5), known_failure((0.4, 0.8), 0.5)])
def test_blue_haze_comes_off_at_two_depths(bands, share):
    grass = cv2.resize(data.grass(), (300, 200), interpolation=cv2.INTER_AREA)[..., None] / 255
    texture = np.tile(grass * [0.5, 0.7, 0.3], (len(bands), 2, 1))
    transmission = np.repeat(bands, 200)[:, None, None]
    hazy = to_uint8(veil(texture, transmission, np.array([0.68, 0.78, 0.92])))

    def difference(image):
        far, near = (rgb2lab(band).mean((0, 1)) for band in np.split(image, len(bands))[-2:])
        return np.linalg.norm(far - near)

    assert difference(unhaze.dehaze(hazy).image) < difference(hazy) * share
