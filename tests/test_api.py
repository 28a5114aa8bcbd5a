import pickle

import numpy as np
import pytest
from helpers import psnr
from hypothesis import given
from hypothesis import strategies as st

import unhaze
from unhaze.core.images import white_level


@st.composite
def images(draw):
    shape = (
        draw(st.integers(1, 70)),
        draw(st.integers(1, 70)),
        *draw(st.sampled_from([(), (1,), (2,), (3,), (4,)])),
    )
    dtype = np.dtype(draw(st.sampled_from(["u1", "u2", ">u2", "f2", "f4", "f8"])))
    low, high = sorted(draw(st.tuples(st.floats(0, 1), st.floats(0, 1))))
    values = np.random.default_rng(draw(st.integers(0, 99))).uniform(low, high, shape)
    image = (values * white_level(dtype)).astype(dtype)
    return draw(st.sampled_from([image, image[::-1], np.asfortranarray(image)]))


@given(images(), st.sampled_from(["auto", "bidnet"]), st.booleans())
def test_any_image_keeps_its_shape_and_type(image, method, as_pair):
    before = image.copy()
    result = (
        unhaze.dehaze_pair(image, image, method, bits=16)[1]
        if as_pair
        else unhaze.dehaze(image, method, bits=16)
    )
    np.testing.assert_array_equal(image, before)
    assert (result.image.shape, result.image.dtype) == (image.shape, image.dtype)
    assert 0 <= result.image.min() <= result.image.max() <= white_level(image.dtype)
    assert (result.transmission.shape, result.transmission.dtype) == (image.shape[:2], np.float32)
    assert 0 < result.transmission.min() <= result.transmission.max() <= 1
    assert result.airlight.shape == (3,)
    if image.shape[2:] in ((2,), (4,)):
        np.testing.assert_array_equal(result.image[..., -1], image[..., -1])


@given(images())
def test_strength_0_is_the_identity(image):
    result = unhaze.dehaze(image, strength=0, bits=16).image
    np.testing.assert_array_equal(result, image, strict=True)
    assert not np.shares_memory(result, image)


def test_the_effect_grows_with_strength(photo):
    changes = [psnr(unhaze.dehaze(photo, strength=s).image, photo) for s in (0.1, 0.4, 0.7, 1)]
    assert changes == sorted(set(changes), reverse=True)


def test_dtypes_agree(photo):
    expected = unhaze.dehaze(photo).image
    assert psnr(unhaze.dehaze(photo / 255).image * 255, expected) > 50
    assert psnr(unhaze.dehaze(photo.astype(np.uint16) * 257).image / 257, expected) > 50


def test_floats_keep_their_headroom(photo):
    image = photo / 255
    image[:3, :3], image[-3:, -3:] = 1.5, -0.1
    result = unhaze.dehaze(image).image
    assert np.isfinite(result).all()
    assert (result[0, 0, 0], result[-1, -1, 0]) == pytest.approx((1.5, -0.1))


def test_hidden_pixels_do_not_sway_the_result(photo):
    image = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    other = image.copy()
    image[:, :60], other[:, :60] = (0, 0, 0, 0), (255, 0, 255, 0)
    np.testing.assert_array_equal(
        unhaze.dehaze(image).image[:, 60:], unhaze.dehaze(other).image[:, 60:]
    )


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((4, 4, 3), np.nan), "NaN"),
        (np.full((4, 4, 3), 128.0), "divide by the white level"),
        (np.zeros((4, 4, 3), np.int64), "int64"),
        (np.zeros((3, 40, 40), np.uint8), "channels last"),
        (np.zeros((0, 4), np.uint8), "shape"),
        (np.broadcast_to(np.uint8(0), (30_000, 30_000)), "limit"),
        ("photo.jpg", "NumPy array"),
    ],
)
def test_bad_arrays_are_refused(image, cause):
    with pytest.raises(unhaze.InputError, match=cause):
        unhaze.dehaze(image)


def test_views_of_unequal_size_are_refused(photo):
    with pytest.raises(unhaze.InputError, match="186x125 and 186x124"):
        unhaze.dehaze_pair(photo, photo[1:])


def test_a_crop_matches_the_whole(scene):
    result = unhaze.dehaze(scene.foggy[0], look="bright")
    crop = result.dehaze_crop(scene.foggy[0, 100:300, 50:400], top=100, left=50)
    assert np.abs(np.int16(crop) - result.image[100:300, 50:400]).max() <= 1
    with pytest.raises(unhaze.InputError, match="inside"):
        result.dehaze_crop(crop, top=400, left=0)


@pytest.mark.parametrize("method", ["auto", "dcp", "levels"])
def test_a_result_can_be_pickled(scene, method):
    views = np.pad(scene.foggy[:, ::2, ::2], [(0, 0), (9, 9), (0, 0), (0, 0)])
    rig = unhaze.Rig(focal_px=500, baseline_m=0.2) if method == "auto" else None
    for result in unhaze.dehaze_pair(*views, method, rig=rig)[0], unhaze.dehaze(views[0], method):
        copy = pickle.loads(pickle.dumps(result))
        for name in ("image", "transmission", "airlight", "notices", "visibility_m"):
            np.testing.assert_equal(getattr(copy, name), getattr(result, name))
        assert list(copy.maps) == ([] if method == "levels" else ["transmission"])
    if method == "auto":
        crop = copy.dehaze_crop(views[0, :50, :80], top=0, left=0)
        assert np.abs(np.int16(crop) - result.image[:50, :80]).max() <= 1
