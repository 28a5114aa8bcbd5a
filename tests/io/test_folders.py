from pathlib import Path

import pytest

from unhaze.io.folders import list_pictures, pair_by_name


@pytest.mark.parametrize(
    ("lefts", "rights", "pairs", "orphans"),
    [
        ("1.png 2.png 3.png", "3.png 1.png", ["1.png 1.png", "3.png 3.png"], "2.png"),
        ("a.PNG", "a.jpg", ["a.PNG a.jpg"], ""),
        (
            "7_L.png x_leftImg8bit.png",
            "x_rightImg8bit.png 7_R.png",
            ["7_L.png 7_R.png", "x_leftImg8bit.png x_rightImg8bit.png"],
            "",
        ),
        ("a.png a.jpg", "a.tif", [], "a.png a.jpg a.tif"),
        ("x/1.png", "y/1.png", [], "x/1.png y/1.png"),
        ("pal.png", "par.png", [], "pal.png par.png"),
    ],
)
def test_pairing_is_by_name(lefts, rights, pairs, orphans):
    found, unpaired = pair_by_name(map(Path, lefts.split()), map(Path, rights.split()))
    assert found == [tuple(map(Path, pair.split())) for pair in pairs]
    assert unpaired == list(map(Path, orphans.split()))


def test_listing_is_natural_and_skips_what_is_hidden(tmp_path):
    for name in ("10.png", "9.JPG", "._9.JPG", "notes.txt", ".cache/1.png", "sub/2.tif"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in list_pictures(tmp_path)] == ["9.JPG", "10.png", "2.tif"]
