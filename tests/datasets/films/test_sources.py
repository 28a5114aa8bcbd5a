from pathlib import Path

import numpy as np
import pytest
from film import Take, made_up_still, pack, write_film, write_video
from helpers import displayed, psnr, save
from street import write

from unhaze import InputError
from unhaze.datasets.films.rendering import inside_bars
from unhaze.datasets.films.sources import PairSource
from unhaze.datasets.manifest import read_set
from unhaze.io.packing import LAYOUTS, Packing
from unhaze.io.video import open_video

TAKE = Take(made_up_still(0), pan=0)
MOVIES = "dataset", "movies", "--keep-indoor", "-o", "out"


def packing_of(path, layout=None, right_first=None):
    return PairSource((Path(path),), "", "").find_packing(layout, right_first)[0]


@pytest.mark.parametrize("tag", [True, None])
@pytest.mark.parametrize("right_first", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_packing_gives_the_same_depth(cli, layout, right_first, tag):
    write_film("a.mkv", [TAKE], layout, right_first=right_first, tag=tag, bars=10)
    told = cli(*MOVIES, "a.mkv").errors[0]
    assert (
        f": {layout} (by its {'tag' if tag else 'content'}), {'right' if right_first else 'left'}"
        in told
    )
    samples = read_set(Path("out"))
    assert len(samples) == 5
    t = displayed(samples[0].path(Path("out"), "left_transmittance"))
    assert t.shape[1] == 320
    assert t[:20].mean() < t[60:90, :60].mean() < t[-20:].mean() < t[65:85, 140:180].mean()


def test_the_option_beats_the_tag_which_beats_the_content(tmp_path):
    write_film(tmp_path / "a.mkv", [TAKE], "sbs", tag="bottom_top")
    assert packing_of(tmp_path / "a.mkv") == Packing("half-tb", right_first=True)
    assert packing_of(tmp_path / "a.mkv", "sbs", False) == Packing("sbs")


def test_the_tag_of_an_mp4(tmp_path):
    write_film(tmp_path / "a.mp4", [TAKE], right_first=True, **{"x264-params": "frame-packing=3"})
    assert packing_of(tmp_path / "a.mp4") == Packing("sbs", right_first=False)


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".ts", ".avi"])
@pytest.mark.parametrize("height", [64, 720])
def test_a_frame_is_found_again_in_its_own_colours(tmp_path, suffix, height):
    colours = [(200, 8 * number, 40) for number in range(30)]
    frames = [np.full((height, 32, 3), colour, np.uint8) for colour in colours]
    write_video(tmp_path / f"a{suffix}", frames, g="12")
    with open_video(tmp_path / f"a{suffix}") as video:
        stamps = [frame.pts for frame in video.frames()]
        for number in (29, 0, 13, 11):
            assert psnr(video.to_rgb(video.frame_at(stamps[number])), frames[number]) > 38


@pytest.mark.parametrize(
    ("kind", "layout", "cause"),
    [
        ("2D", None, "no second view.*MVC"),
        ("anaglyph", "sbs", "looks like an anaglyph"),
        ("anaglyph_cyan_red", "sbs", "is an anaglyph"),
        ("block_lr", "sbs", "is MVC.*convert it to side-by-side"),
        ("row_interleaved_lr", None, "interleaved"),
    ],
)
def test_what_cannot_be_split_is_refused(tmp_path, kind, layout, cause):
    left, right = TAKE.pair
    frame = np.dstack([left[..., 0], right[..., 1:]]) if kind == "anaglyph" else left
    write_video(tmp_path / "a.mkv", [frame] * 3, kind if "_" in kind else None)
    with pytest.raises(InputError, match=cause):
        packing_of(tmp_path / "a.mkv", layout)


def test_hdr_is_refused(tmp_path):
    write_film(tmp_path / "a.mkv", [TAKE], **{"x264-params": "transfer=smpte2084"})
    with pytest.raises(InputError, match="is HDR"):
        packing_of(tmp_path / "a.mkv")


def test_a_playlist_is_not_followed(tmp_path):
    write_film(tmp_path / "real.mkv", [TAKE])
    write(tmp_path / "a.mkv", "ffconcat version 1.0\nfile real.mkv\n")
    with pytest.raises(InputError, match="is not a video"):
        packing_of(tmp_path / "a.mkv")


def test_a_folder_of_photographs(cli):
    for name, view in zip("LR", made_up_still(0), strict=True):
        save(f"trip/a_{name}.png", view)
    save("trip/b.jps", pack(made_up_still(1), "sbs", right_first=True), format="JPEG", quality=95)
    save("trip/c.png", pack(made_up_still(2), "tb"))
    save("trip/mono.png", made_up_still(3)[0])
    write("trip/broken.mp4", "not a film")
    result = cli(*MOVIES, "trip")
    assert result.code == 1
    assert sum("no second view" in line or "not a video" in line for line in result.errors) == 2
    samples = read_set(Path("out"))[::5]
    assert len(samples) == 3
    for seed, sample in enumerate(samples):
        assert psnr(displayed(sample.path(Path("out"), "left_clear")), made_up_still(seed)[0]) > 30


def test_bars_with_subtitles_and_a_floating_window():
    left, right = (np.pad(view, [(20, 30), (0, 0), (0, 0)]) for view in TAKE.pair)
    left[270:280, 100:300], right[:, :8] = 255, 0
    assert inside_bars([left, right]) == [22, 258, 10, 440]
    assert inside_bars(TAKE.pair) == [0, 240, 0, 440]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("02-super-mario.jps", Packing("sbs", right_first=True)),
        ("HNI_0001.MPO", None),
        ("frozenpond.mpo", None),
        ("capoda.left-right.jpg", Packing("sbs")),
        ("walrus-360.top-bottom.jpg", Packing("tb")),
        ("persepolis.anaglyph.jpg", "anaglyph"),
        ("stereo_spatial.mp4", "is MV-HEVC"),
        ("spatial_photo.heic", "convert it"),
    ],
)
def test_native_containers(samples, name, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            packing_of(samples / "containers" / name)
    else:
        assert packing_of(samples / "containers" / name) == expected
