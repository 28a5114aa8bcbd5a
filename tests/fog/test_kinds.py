import numpy as np
import pytest
from helpers import displayed, save

import unhaze

GREY = np.full((60, 80, 3), 0.3)
DEPTH_M = np.full((60, 80), 50.0)


def fogged(image, kind, depth_m=DEPTH_M, **options):
    options = {"beta": 0.01, "exact": True, "sky": False} | options
    return unhaze.add_fog(image, depth_m=depth_m, kind=kind, **options).image


def test_a_camera_blends_light_and_adds_seeded_noise():
    first, again, other = (fogged(GREY, "camera", seed=seed) for seed in (1, 1, 2))
    assert first.mean() == pytest.approx(fogged(GREY, "plain", linear=True).mean(), abs=1e-3)
    assert first.std() * 255 == pytest.approx(1.8, rel=0.05)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_aerial_haze_takes_more_blue_than_red_and_leaves_the_sky():
    depth_m = np.where(np.arange(60)[:, None] < 20, np.inf, DEPTH_M)
    hazy = fogged(GREY, "aerial", depth_m, airlight=0)
    np.testing.assert_allclose(hazy[:20], 0.3, atol=1e-6)
    light = ((np.array([*hazy[40, 40], 0.3]) + 0.055) / 1.055) ** 2.4
    np.testing.assert_allclose(-np.log(light[:3] / light[3]), [0.35, 0.5, 0.65], atol=1e-3)


def test_dust_colours_near_things_too():
    red, green, blue = fogged(GREY, "dust", beta=1e-6)[0, 0]
    assert red == pytest.approx(0.3, abs=1e-3)
    assert red > green + 0.03 > blue + 0.1


def test_lamps_glow_at_night_in_their_own_colour(cli):
    night = np.zeros((60, 80, 3), np.uint8)
    night[28:32, 18:22] = 255, 140, 0
    save("night.png", night)
    np.save("depth.npy", DEPTH_M)
    assert cli("add", "night.png", "--depth", "depth.npy", "--kind", "night").code == 0
    row = displayed("night_foggy.png")[30].astype(int)
    assert row[24, 0] > row[32, 0] + 20 > row[75, 0] + 50
    assert row[24, 0] > row[24, 2] + 60
    assert (
        "no kind 'smog'"
        in cli("add", "night.png", "--depth", "depth.npy", "--kind", "smog").errors[0]
    )
