import http.client
import json
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from film import SPOILERS, Take, made_up_still, write_film
from helpers import contents, displayed, files_in
from street import write

from unhaze import OutputError
from unhaze.datasets import files
from unhaze.datasets.films.builder import held_out_shots
from unhaze.datasets.films.candidates import read_candidates, read_decisions
from unhaze.datasets.manifest import read_set
from unhaze.datasets.pytorch import FoggyPairs
from unhaze.web.review import review_server

FILM = "<b onclick=x>50% a:b.mkv"
BUILD = "dataset", "movies", FILM, "--keep-indoor", "--preset", "lsfd", "-o"


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Its six frames: kept, a duplicate of that, two dark ones, and two more kept."""
    path = tmp_path_factory.mktemp("film") / "a.mkv"
    dark = SPOILERS["dark"](made_up_still(1))
    write_film(path, [Take(made_up_still(0), pan=0), Take(dark), Take(made_up_still(2))])
    return path


@pytest.fixture(autouse=True)
def _built(cli, film):
    shutil.copy(film, FILM)
    assert "kept: 3 of 6; dark 2; duplicate 1" in " ".join(cli(*BUILD, "out").errors)


@pytest.fixture
def server():
    with review_server(Path("out"), 0) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


def test_algorithm_1(cli):
    cli(*BUILD, "sharp", "--blur", 0)
    samples = read_set(Path("sharp"))
    betas = {sample.parameters["beta"] for sample in samples}
    assert len(betas) == 15
    assert 1 < min(betas) < max(betas) < 2.5
    for sample in samples[::4]:
        beta, airlight = sample.parameters["beta"], 255 * np.array(sample.parameters["airlight"])
        for eye in ("left", "right"):
            clear, hazy, t = (
                displayed(sample.path(Path("sharp"), f"{eye}_{kind}"))
                for kind in ("clear", "foggy", "transmittance")
            )
            t = t[..., None] / 65535
            assert eye == "right" or airlight == pytest.approx(clear.max((0, 1)))
            assert (t.min(), t.max()) == pytest.approx((np.exp(-beta), 1), abs=1e-3)
            assert np.abs(clear * t + airlight * (1 - t) - hazy).max() < 0.501


def test_any_number_of_workers_and_a_stop_give_the_same_bytes(cli, monkeypatch):
    real, calls = files.write_pictures, iter(range(8))

    def fill_the_disk(outputs):
        if next(calls, None) is None:
            raise OutputError("No space left on device")
        return real(outputs)

    with monkeypatch.context() as patch:
        patch.setattr(files, "write_pictures", fill_the_disk)
        assert cli(*BUILD, "again", "--jobs", 1).code == 1
    assert "manifest.jsonl" not in files_in("again")
    cli(*BUILD, "again", "--jobs", 1)
    assert contents("again") == contents("out")
    assert "seed 0, not 1" in cli(*BUILD, "out", "--seed", 1).errors[0]


def test_a_manifest_and_the_film_rebuild_the_set(cli):
    Path(FILM).rename("renamed.mkv")
    rebuild = "dataset", "movies", "renamed.mkv", "--manifest", "out/manifest.jsonl", "-o"
    assert "differ" not in " ".join(cli(*rebuild, "copy").errors)
    copies, originals = (
        [(s.id, s.split, s.parameters, s.files) for s in read_set(Path(name))]
        for name in ("copy", "out")
    )
    assert copies == originals
    write("renamed.mkv", "another film")
    assert f"needs {FILM}" in cli(*rebuild, "other").errors[0]


def test_bench_train_and_pytorch_read_it(cli):
    assert "Split: test" in cli("bench", "out", "--method", "dcp").out
    assert "packing 2 pairs" in " ".join(cli("train", "out", "-o", "run", "--prepare-only").errors)
    assert FoggyPairs("out", "train")[0]["right_foggy"].shape == (3, 160, 320)


@pytest.mark.parametrize("seed", range(4))
def test_films_are_split_whole(seed):
    frames = [(film, f"{film}/{shot}") for film in "abcdefghij" for shot in range(3)]
    held_out = held_out_shots(frames, seed)
    assert (len(held_out), len({shot[0] for shot in held_out})) == (6, 2)
    assert held_out_shots(frames[:5], seed) == {"b/0", "b/1"}


def test_reviewing_in_chromium(cli, server, page):
    ids = [candidate.id for candidate in read_candidates(Path("out"))]
    page.goto(server.url)
    page.wait_for_selector("#frames li")
    assert page.text_content("#title") == f"{FILM} at 00:00:00.0"
    for kind in ("frame", "depth", "hazy"):
        assert (
            page.locator(f"#{kind}").evaluate("i => i.decode().then(() => i.naturalWidth)") == 320
        )
    for key in ("r", "ArrowRight", "k", "k", "ArrowLeft"):
        page.keyboard.press(key)
    # The fourth row is current and rejected before its "k" too, so the undo waits for that.
    page.wait_for_selector("li:nth-child(4)[aria-current] .kept")
    assert read_decisions(Path("out")) == {ids[0]: False, ids[2]: True, ids[3]: True}
    page.keyboard.press("u")
    page.wait_for_selector("li:nth-child(4)[aria-current] .rejected")
    assert read_decisions(Path("out")) == {ids[0]: False, ids[2]: True}

    page.reload()
    page.wait_for_selector("#frames li")
    page.select_option("#filter", "rejected")
    verdicts = page.locator("#frames .rejected").all_text_contents()
    assert verdicts == ["Rejected by you", "Rejected: duplicate", "Rejected: dark"]

    cli(*BUILD, "out")
    assert sorted({sample.scene for sample in read_set(Path("out"))}) == [*ids[1:3], *ids[4:]]
    assert not any(ids[0] in name for name in files_in("out/leftImg8bit_foggy"))


def request(server, path, body=None, **headers):
    connection = http.client.HTTPConnection(*server.server_address)
    sent = {"Content-Type": "application/json"} | {
        k.replace("_", "-"): v for k, v in headers.items()
    }
    connection.request("POST" if body else "GET", path, body and json.dumps(body), sent)
    return connection.getresponse().status


def test_the_server_answers_only_its_own_page(server):
    decision = {"id": read_candidates(Path("out"))[0].id, "keep": False}
    assert server.server_address[0] == "127.0.0.1"
    for header in (
        {"Origin": "http://example.invalid"},
        {"Origin": "null"},
        {"Host": f"example.invalid:{server.server_port}"},
        {"Sec_Fetch_Site": "same-site"},
    ):
        assert request(server, "/frames", **header) == 403
        assert request(server, "/decision", decision, **header) == 403
    assert request(server, "/decision", decision, Content_Type="text/plain") == 403
    assert request(server, "/decision", {"id": "../x", "keep": True}) == 400
    assert request(server, "/decision") == 400
    assert read_decisions(Path("out")) == {}
    assert request(server, "/decision", decision, Origin=server.url[:-1]) == 200


def test_the_server_shows_nothing_outside_the_set(server):
    frame = read_candidates(Path("out"))[0].id
    assert request(server, f"/preview/{frame}/frame") == 200
    write("secret.jpg", "private")
    Path(f"out/review/{frame}_frame.jpg").unlink()
    Path(f"out/review/{frame}_frame.jpg").symlink_to(Path("secret.jpg").resolve())
    for path in (
        f"/preview/{frame}/frame",
        "/../secret.jpg",
        "/preview/../../secret.jpg",
        "/../server.py",
    ):
        assert request(server, path) == 404


def test_damaged_decisions_are_named_and_kept(cli):
    write("out/decisions.jsonl", '{"version": 1, "id": "0123456789ab/000001", "keep": "no"}')
    for command in ([*BUILD, "out"], ["dataset", "review", "out"]):
        assert cli(*command).errors == [
            "unhaze: out/decisions.jsonl, line 1: is not a whole decision"
        ]
    assert "no" in Path("out/decisions.jsonl").read_text()
