from pathlib import Path

import pytest

from unhaze.io.folders import find_maps, list_pictures, pair_by_name


def paths(text):
    return list(map(Path, text.split()))


@pytest.mark.parametrize(
    ("lefts", "rights", "pairs"),
    [
        ("1.png 2.png 3.png", "3.png 1.png", ["1.png 1.png", "3.png 3.png"]),
        ("a.PNG", "a.jpg", ["a.PNG a.jpg"]),
        (
            "7_L.png x_leftImg8bit.png",
            "x_rightImg8bit.png 7_R.png",
            ["7_L.png 7_R.png", "x_leftImg8bit.png x_rightImg8bit.png"],
        ),
        ("a.png a.jpg", "a.tif", []),
        ("x/1.png", "y/1.png", []),
        ("pal.png", "par.png", []),
    ],
)
def test_pairing_is_by_name(lefts, rights, pairs):
    assert pair_by_name(paths(lefts), paths(rights)) == [tuple(paths(pair)) for pair in pairs]


@pytest.mark.parametrize(
    ("picture", "files", "chosen"),
    [
        ("left/7.png", "disparity/7.pfm disparity/8.pfm", "disparity/7.pfm"),
        ("left/7.png", "disp/right/7.pfm disp/left/7.pfm", "disp/left/7.pfm"),
        ("7_L.jpg", "7_dispR.png 7_dispL.png", "7_dispL.png"),
        ("7_L.jpg", "7_dispR.png", ""),
        ("bright.jpg", "bright.npy", "bright.npy"),
        ("7.jpg", "7.npy 7.pfm", ""),
    ],
)
def test_a_map_is_found_by_name(picture, files, chosen):
    assert list(find_maps(paths(picture), paths(files)).values()) == paths(chosen)


def test_listing_is_natural_and_skips_what_is_hidden(tmp_path):
    for name in ("10.png", "9.JPG", "._9.JPG", "notes.txt", ".cache/1.png", "sub/2.tif"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_pictures(tmp_path) == paths("9.JPG 10.png sub/2.tif")


def test_listing_follows_links_but_not_loops(tmp_path):
    for folder in ("store", "set"):
        (tmp_path / folder).mkdir()
    (tmp_path / "store/1.png").touch()
    (tmp_path / "set/train").symlink_to(tmp_path / "store")
    (tmp_path / "store/back").symlink_to(tmp_path / "set")
    assert list_pictures(tmp_path / "set") == paths("train/1.png")
