import json
from pathlib import Path

import pytest
from film import made_up_still, pack
from helpers import displayed, psnr, save

from unhaze import InputError
from unhaze.datasets.films.candidates import read_candidates, write_decisions
from unhaze.datasets.manifest import read_samples, read_set

MOVIES = "dataset", "movies", "in", "--keep-indoor", "-o", "out"
PAIRS = [made_up_still(seed, 220, 120) for seed in range(2)]


def save_pair(name, views):
    for eye, view in zip("LR", views, strict=True):
        save(f"in/{name}_{eye}.png", view)


def true_lefts(folder="out"):
    """For each frame of the set, whether its left view is a true left view."""
    lefts = [displayed(s.path(Path(folder), "left_clear")) for s in read_set(Path(folder))[::5]]
    return [any(psnr(left, pair[0]) > 40 for pair in PAIRS) for left in lefts]


def test_a_swapped_pair_is_rejected_until_it_is_settled(cli):
    save_pair("a", PAIRS[0])
    save_pair("b", PAIRS[1][::-1])
    assert "b_L.png: is left out, as its eyes look swapped" in " ".join(cli(*MOVIES).errors)
    assert true_lefts() == [True]
    for options in ["--right-first-in", "in/b_R.png"], []:
        assert cli(*MOVIES, *options).code == 0
        assert true_lefts() == [True, True]
    cli("dataset", "movies", "in", "--manifest", "out/manifest.jsonl", "-o", "copy")
    assert true_lefts("copy") == [True, True]
    assert "not among the sources" in cli(*MOVIES, "--left-first-in", "c.png").errors[-1]


def test_an_order_for_all_reaches_every_kind_of_source_and_is_kept(cli):
    save_pair("a", PAIRS[0])
    save("in/b.png", pack(PAIRS[1], "sbs"))
    for options in ["--right-first"], []:
        cli(*MOVIES, *options)
        assert true_lefts() == [False, False]


def test_a_duplicate_is_kept_once_its_original_is_rejected(cli):
    save_pair("a", PAIRS[0])
    save_pair("b", [view // 2 * 2 for view in PAIRS[0]])
    cli(*MOVIES)
    original, duplicate = read_candidates(Path("out"))
    assert duplicate.reasons == ["duplicate"]
    write_decisions(Path("out"), {original.id: False})
    cli(*MOVIES)
    assert {sample.scene for sample in read_set(Path("out"))} == {duplicate.id}


@pytest.mark.parametrize(
    ("name", "value"),
    [("beta", float("nan")), ("beta", "nan"), ("beta", -1), ("airlight", [1, float("inf"), 1])],
)
def test_a_manifest_holds_only_real_numbers(tmp_path, name, value):
    sample = {"version": 1, "id": "a", "scene": "a", "split": "val", "seed": 0, "renderer": 1}
    sample |= {"parameters": {name: value}, "sources": {}, "files": {}}
    (tmp_path / "manifest").write_text(json.dumps(sample))
    with pytest.raises(InputError, match=f"line 1: {name} is "):
        read_samples(tmp_path / "manifest")
