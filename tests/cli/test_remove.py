import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import displayed, files_in, save

import unhaze


@pytest.fixture
def pair(scene):
    return scene.foggy[:, ::4, ::4]


def test_a_pair_matches_the_api(cli, pair):
    save("left.png", pair[0])
    save("right.png", pair[1])
    assert (
        cli(
            "remove", "left.png", "--right", "right.png", "-o", "out/", "--save", "transmission"
        ).code
        == 0
    )
    for eye, result in zip(("left", "right"), unhaze.dehaze_pair(*pair), strict=True):
        np.testing.assert_array_equal(displayed(f"out/{eye}/{eye}.png"), result.image)
        saved = displayed(f"out/{eye}/{eye}_transmission.png") / 65535
        np.testing.assert_allclose(saved, result.transmission, atol=1 / 65535)


def test_folders_pair_by_name_and_one_bad_pair_ends_nothing(cli, pair):
    for name in ("1", "2", "3", "4", "sub/5"):
        save(f"L/{name}.png", pair[0])
        save(f"R/{name}.png", pair[1])
    Path("R/1.png").unlink()
    Path("R/2.png").write_bytes(b"\x89PNG")
    save("R/3.png", pair[1, 1:])
    run = cli("remove", "L", "--right", "R", "-o", "out")
    assert run.code == 1
    assert files_in("out") == ["left/4.png", "left/sub/5.png", "right/4.png", "right/sub/5.png"]
    expected = [
        ("1.png", "no partner"),
        ("2.png", "truncated"),
        ("3.png", "differ in size"),
        ("Dehazing", "4/4"),
        ("2 done, 0 skipped, 3 failed",),
    ]
    for line, words in zip(run.errors, expected, strict=True):
        assert all(word in line for word in words)


def test_without_an_output_results_go_beside_the_input(cli, photo):
    save("a.jpg", photo)
    save("trip/b.png", photo)
    for _ in range(2):
        assert cli("remove", "a.jpg", "trip").code == 0
        assert files_in(".") == ["a.jpg", "a_dehazed.jpg", "trip/b.png", "trip_dehazed/b.png"]


def test_an_output_folder_inside_the_input_is_not_read(cli, photo):
    save("trip/a.png", photo)
    for _ in range(2):
        assert cli("remove", "trip", "-o", "trip/clear").code == 0
    assert files_in("trip") == ["a.png", "clear/a.png"]


@pytest.mark.parametrize(
    "arguments",
    [
        "in/a.png -o in/a.png",
        "in/a.png -o in",
        "in -o in/../in",
        "in/a.png -o linked.png",
        "in/a.png -o alias",
        "left --right right -o .",
        "left/a.png --mask in/a.png -o in",
    ],
)
def test_an_input_is_never_overwritten(cli, photo, arguments):
    for folder in ("in", "left", "right"):
        save(f"{folder}/a.png", photo)
    os.link("in/a.png", "linked.png")
    Path("alias").symlink_to("in")
    before = {name: Path(name).read_bytes() for name in files_in(".")}
    run = cli("remove", *arguments.split())
    assert run.code == 1
    assert "would overwrite the input" in run.errors[0]
    assert {name: Path(name).read_bytes() for name in files_in(".")} == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("x/a.png y/a.png -o out", "would share the output"),
        ("x/a.png y/a.png -o out.png", "must be a folder"),
        ("x/a.png --right y", "two files or two folders"),
        ("x/a.png --right gone.png", "gone.png: no such file"),
        ("x/a.png --strength 3", "from 0 to 2"),
        ("x/a.png --method magic", "choose from auto"),
        ("x/a.png --method auto=y/a.png", "cannot be loaded"),
        ("x/a.png -o y/a.png/b.png", "cannot be written"),
    ],
)
def test_mistakes_are_named_and_write_nothing(cli, photo, arguments, cause):
    save("x/a.png", photo)
    save("y/a.png", photo)
    run = cli("remove", *arguments.split())
    assert run.code == 1
    assert cause in run.errors[0]
    assert files_in(".") == ["x/a.png", "y/a.png"]


def test_half_a_pair_is_never_left(cli, pair):
    save("l.png", pair[0])
    save("r.png", pair[1])
    Path("out").mkdir()
    Path("out/right").touch()
    assert cli("remove", "l.png", "--right", "r.png", "-o", "out").code == 1
    assert files_in("out") == ["right"]


def test_doing_nothing_comes_with_a_reason(cli):
    save(
        "clear.png",
        np.random.default_rng(0).integers(0, 2, (64, 64, 3), np.uint8).repeat(4, 0).repeat(4, 1)
        * 200,
    )
    assert "no haze found" in cli("remove", "clear.png").errors[0]
    assert Path("clear_dehazed.png").read_bytes() == Path("clear.png").read_bytes()


def test_methods_say_what_they_were_trained_on(cli):
    listing = cli("methods").out
    assert [listing.count(word) for word in ("Paper:", "Weights:", "Trained on:")] == [20, 20, 12]


def test_dehazing_loads_neither_torch_nor_opencv(tmp_path, photo):
    save(tmp_path / "a.png", photo)
    blocked = "import sys; sys.modules.update(torch=None, cv2=None); import unhaze.__main__"
    done = subprocess.run(
        [sys.executable, "-c", blocked, "remove", "a.png"], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    np.testing.assert_array_equal(displayed(tmp_path / "a_dehazed.png"), unhaze.dehaze(photo).image)
