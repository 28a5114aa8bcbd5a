import re

import numpy as np
import pytest
from helpers import contents, displayed, files_in, save
from street import CITYSCAPES, pfm, street, true_transmission, write

VIEWS, DISPARITIES = street()
PAIR = "add", "left.png", "--right", "right.png"


@pytest.fixture(autouse=True)
def _files(cli):
    save("left.png", VIEWS[0])
    save("right.png", VIEWS[1])
    save("d.png", (DISPARITIES[0] * 256 + 1).astype(np.uint16))
    write("camera.json", CITYSCAPES)
    write("depth.pfm", pfm(np.full((120, 240), 150)))


def test_a_calibrated_pair(cli):
    options = "--calib camera.json --disparity d.png --beta 0.01 --airlight 0.8 --save transmission"
    result = cli(*PAIR, *options.split(), "-o", "out")
    assert (result.code, result.out.split()) == (0, ["out/left/left.png", "out/right/right.png"])
    assert result.errors == ["unhaze: camera.json: focal length 300 px, baseline 0.5 m"]
    for eye, clear, disparity in zip(("left", "right"), VIEWS, DISPARITIES, strict=True):
        t = displayed(f"out/{eye}/{eye}_transmission.png") / 65535
        assert np.abs(t - true_transmission(disparity, 0.01)).mean() < 0.01
        expected = clear * t[..., None] + 0.8 * 255 * (1 - t[..., None])
        assert np.abs(displayed(f"out/{eye}/{eye}.png") - expected).max() < 0.501


def test_a_bare_pair_goes_beside_its_input(cli):
    assert cli(*PAIR, "--amount", 0.5).out.split() == ["left_foggy.png", "right_foggy.png"]
    assert displayed("right_foggy.png").std() < 0.9 * VIEWS[1].std()


def test_visibility_leaves_a_twentieth_of_the_contrast(cli):
    cli("add", "left.png", "--depth", "depth.pfm", "--visibility", 150, "--airlight", "1,0.5,0")
    expected = 0.05 * VIEWS[0] + 0.95 * np.array([255, 127.5, 0])
    assert np.abs(displayed("left_foggy.png") - expected).max() < 0.51


def test_a_folder_takes_a_folder_of_maps(cli):
    for name, metres in (("a", 10), ("b", 100), ("c", None)):
        save(f"photos/{name}.png", np.zeros((4, 4), np.uint8))
        if metres:
            write(f"maps/{name}.pfm", pfm(np.full((4, 4), metres)))
    result = cli("add", "photos", "--depth", "maps", "--beta", 0.01, "--airlight", 1)
    assert [displayed(f"photos_foggy/{name}.png")[0, 0] for name in "ab"] == [24, 161]
    assert (result.code, files_in("photos_foggy")) == (1, ["a.png", "b.png"])
    assert result.errors[-3] == "unhaze: photos/c.png: has no map of the same name in maps"
    assert result.errors[-1] == "unhaze: 2 done, 0 skipped, 1 failed"


def test_a_depth_in_the_wrong_unit_is_remarked_on(cli):
    result = cli("add", "left.png", "--depth", "depth.pfm", "--map-scale", 0.001, "--beta", 0.01)
    assert "hides most of it" in result.errors[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "fog needs distance"),
        ("--right right.png --beta 0.01", "need metres"),
        ("--right right.png --focal 300", "both --focal and --baseline"),
        ("--right right.png --airlight grey", "GREY or R,G,B"),
        ("--right right.png --preset lsd", "no preset 'lsd'"),
        ("--right right.png --calib nowhere.txt", "nowhere.txt: No such file"),
        ("--right right.png --disparity d.png --map-scale 512", "left.png: .* multiplied by 2"),
        ("--disparity nowhere.png", "nowhere.png: No such file"),
        ("--disparity d.png -o d.png", "would overwrite the input d.png"),
        ("--depth d.png", "has no unit"),
        ("right.png --depth depth.pfm", "one map cannot fit"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(cli, arguments, cause):
    before = contents(".")
    result = cli("add", "left.png", *arguments.split())
    [line] = result.errors
    assert result.code == 1
    assert re.search(cause, line)
    assert contents(".") == before
