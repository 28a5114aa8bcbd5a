"""One film with every kind of shot. Real stills are used too, if UNHAZE_STILLS names a folder with
24 pairs in `outdoor/` and some in `indoor/`."""

import os
from pathlib import Path

import numpy as np
import pytest
from film import FADE_FRAMES, SHOT_FRAMES, Take, made_up_still, screenplay, write_film, write_video
from helpers import displayed
from skimage import data

from unhaze import UnhazeError
from unhaze.datasets.films.candidates import read_candidates
from unhaze.datasets.films.outdoor import OutdoorClassifier
from unhaze.datasets.films.shots import Scan
from unhaze.datasets.manifest import read_set
from unhaze.io.folders import find_pairs, list_pictures
from unhaze.io.video import open_video

STILLS = os.environ.get("UNHAZE_STILLS")


def real_stills(kind):
    folder = Path(STILLS, kind)
    return [[displayed(folder / n) for n in pair] for pair in find_pairs(list_pictures(folder))]


@pytest.mark.parametrize(
    "is_real", [False, pytest.param(True, marks=pytest.mark.skipif(not STILLS, reason=__doc__))]
)
def test_every_cut_is_found_and_every_bad_shot_named(cli, is_real):
    if is_real:
        takes, size = screenplay(real_stills("outdoor"), real_stills("indoor")), (640, 280)
    else:
        takes, size = screenplay(list(map(made_up_still, range(24)))), (320, 160)
    write_film("film.mkv", takes, size=size, bars=20)
    result = cli("dataset", "movies", "film.mkv", "-o", "out", *["--keep-indoor"] * (not is_real))
    assert result.code == 0

    candidates = read_candidates(Path("out"))
    spans = sorted({tuple(candidate.shot_frames) for candidate in candidates})
    expected = [(n * SHOT_FRAMES, (n + 1) * SHOT_FRAMES) for n in range(len(takes))]
    assert np.abs(np.subtract(spans, expected)).max() <= 1
    found, wanted = [], []
    for candidate in candidates:
        number, frame = divmod(int(candidate.id.split("/")[1]), SHOT_FRAMES)
        found.append((number, candidate.reasons[:1]))
        wanted.append((number, [takes[number].reason] if takes[number].reason else []))
        assert frame >= FADE_FRAMES or not takes[number].fades_in
        assert frame < SHOT_FRAMES - FADE_FRAMES or not takes[number].fades_out
    assert found == wanted

    samples = read_set(Path("out"))
    train, test = (
        {s.parameters["shot"] for s in samples if s.split == n} for n in ("train", "test")
    )
    assert not train & test
    assert len(test) / len(train | test) == pytest.approx(0.2, abs=0.05)
    clear = displayed(samples[0].path(Path("out"), "left_clear"))
    assert size[1] - 6 <= len(clear) <= size[1]


def cuts_in(path):
    scan = Scan()
    with open_video(path) as video:
        list(scan.read(video))
    return [shot.start for shot in scan.shots()][1:]


def test_a_fast_pan_in_repeated_frames_is_no_cut(tmp_path):
    wide = made_up_still(0, 1400)[0]
    views = [wide[:, 25 * (n // 3) :][:, :320] for n in range(90)] + [wide[::-1, :320]] * 9
    write_video(tmp_path / "pan.mp4", map(np.ascontiguousarray, views))
    assert cuts_in(tmp_path / "pan.mp4") == [90]


def test_a_cut_between_two_dark_shots(tmp_path):
    takes = [Take([view // 8 for view in made_up_still(seed)]) for seed in (0, 1)]
    write_film(tmp_path / "night.mp4", takes, bars=30)
    assert cuts_in(tmp_path / "night.mp4") == [SHOT_FRAMES]


def test_the_classifier_on_pictures_that_it_was_not_fitted_on():
    try:
        classifier = OutdoorClassifier()
    except UnhazeError as error:
        pytest.skip(str(error))
    pictures = data.rocket(), np.dstack([data.camera()] * 3), data.coffee(), data.astronaut()
    assert list(map(classifier.is_outdoor, pictures)) == [True, True, False, False]
