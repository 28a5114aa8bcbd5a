"""Every format that 0.1.0 wrote still opens whole. stored/README.md describes the samples."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import contents, displayed, read_corpus
from safetensors.torch import load_file, save_file

import unhaze
from unhaze.benchmark.runner import CACHE_FILE, open_cache
from unhaze.benchmark.tables import tables_of
from unhaze.datasets.files import read_disparity_px
from unhaze.datasets.films.candidates import Candidate, read_candidates, read_decisions
from unhaze.datasets.manifest import read_set
from unhaze.methods.weights import load_network
from unhaze.training.corpus import read_fingerprint
from unhaze.training.examples import Example, read_examples
from unhaze.training.loop import Trainer
from unhaze.training.recipe import Recipe, RunFolder

STORED = Path(__file__).parent / "stored"
BUILD_STEREO = "dataset", "stereo", "pair", "--beta", 0.1, "--focal", 60, "--baseline", 0.5
FOGGY = "stereo/leftImg8bit_foggy/a_leftImg8bit_foggy_beta_0.1.png"
FRAME = "6dc72af42da3/000000"


@pytest.fixture(autouse=True)
def _samples(cli):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def assert_same_picture(path, stored):
    """Other versions of the libraries may round a value the other way."""
    assert np.abs(displayed(path).astype(int) - displayed(STORED / stored)).max() <= 1


def test_a_manifest_opens():
    folder = Path("stereo")
    [sample] = read_set(folder)
    assert (sample.id, sample.scene, sample.split, sample.seed) == ("a_beta_0.1", "a", "all", 0)
    assert (sample.parameters["beta"], sample.parameters["rig"]["focal_px"]) == (0.1, 60)
    assert len(sample.files) == 9
    assert all(file.is_whole(folder) for file in sample.files.values())
    assert all(file.is_whole(Path("pair")) for file in sample.sources.values())
    truth_px = displayed("pair/disparity/a.png") / 256
    assert np.median(np.abs(read_disparity_px(folder, sample) - truth_px)) == 0


@pytest.mark.parametrize("folder", ["stereo", "unfinished"])
def test_a_build_resumes_without_rendering_again(cli, folder):
    for pictures in Path("stereo").glob("*Img8bit*") if folder == "unfinished" else ():
        shutil.copytree(pictures, Path(folder, pictures.name))
    written = {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*.png")}
    assert cli(*BUILD_STEREO, "-o", folder).code == 0
    assert read_set(Path(folder)) == read_set(STORED / "stereo")
    assert {path: path.stat().st_mtime_ns for path in written} == written


def test_a_lost_picture_is_rendered_as_it_was(cli):
    Path(FOGGY).unlink()
    assert cli(*BUILD_STEREO, "-o", "stereo").code == 0
    assert_same_picture(FOGGY, FOGGY)


def test_candidates_and_decisions_open():
    expected = Candidate(FRAME, "left/a.png", "6dc72af42da3/0", [0, 1], 0, [])
    assert read_candidates(Path("films")) == [expected]
    assert read_decisions(Path("films")) == {FRAME: True}


@pytest.mark.parametrize(
    ("folder", "options"),
    [("films", ["--keep-indoor"]), ("rebuilt", ["--manifest", "films/manifest.jsonl"])],
)
def test_a_film_set_resumes_and_rebuilds(cli, folder, options):
    assert cli("dataset", "movies", "pair", "-o", folder, *options).code == 0
    samples, stored = read_set(Path(folder)), read_set(STORED / "films")
    for key in ("beta", "airlight", "place", "shot"):
        assert [s.parameters[key] for s in samples] == [s.parameters[key] for s in stored]
    foggy = stored[0].files["left_foggy"].path
    assert_same_picture(Path(folder, foggy), Path("films", foggy))
    assert contents("films/.work") == contents(STORED / "films/.work")


def first_psnrs():
    table = next(tables_of(json.loads(Path("report/results.json").read_text()), "stereo"))
    return dict(zip(table.methods, (cell.value for cell in table.columns[0].cells), strict=True))


def test_results_and_their_cache_open_and_can_be_scored_again(cli):
    expected = pytest.approx({"input": 12.773, "levels": 12.388, "dcp": 17.048}, abs=0.005)
    assert first_psnrs() == expected
    with closing(sqlite3.connect(Path("report", CACHE_FILE))) as database:
        keys = [key for (key,) in database.execute("SELECT key FROM work ORDER BY rowid")]
    with open_cache(Path("report")) as cache:
        assert [cache.get(key)[0]["psnr"] for key in keys[:3]] == list(first_psnrs().values())
    assert cli("bench", "stereo", "-o", "report", "--method", "dcp").code == 0
    assert first_psnrs() == expected


def test_recipes_and_examples_open():
    auto = Recipe.load(Path("auto/recipe.json"))
    assert (auto.network, auto.start, auto.optimiser) == ("auto", "shipped", "muon")
    assert (auto.steps, auto.batch_pairs, auto.learning_rate) == (2, 1, 0.0002)
    assert (auto.corpus_size, auto.corpus_megabytes) == ((32, 32), 50)
    aodnet = Recipe.load(Path("aodnet/recipe.json"))
    assert (aodnet.network, aodnet.optimiser, aodnet.crop_px) == ("aodnet", "adam", 16)
    left, _ = read_examples(Path("aodnet/examples.jsonl"))
    assert left == Example("stereo/a", FOGGY, "stereo/leftImg8bit_clear/a_leftImg8bit_clear.png")


def test_a_corpus_opens():
    path, expected = Path("auto/corpus.safetensors"), np.load("auto/corpus_read.npz")
    scenes = read_corpus(path)
    assert [(s.name, s.rig) for s in scenes] == [("pair/a", (0.9, 0.5, 0)), ("photo/b", None)]
    assert read_fingerprint(path) == "made-up"
    for number, scene in enumerate(scenes):
        assert np.abs(scene.views.astype(int) - expected[f"views{number}"]).max() <= 1
        assert scene.disparity == pytest.approx(expected[f"disparity{number}"], rel=2e-3)


@pytest.mark.parametrize(
    ("picture", "network", "file"),
    [("pair/left/a.png", "aodnet", "weights.safetensors"), (FOGGY, "auto", "model.onnx")],
)
def test_weights_and_models_dehaze_as_they_did(picture, network, file):
    method = f"{network}={network}/{file}"
    result = unhaze.dehaze(displayed(picture), method, look="physical", denoise=0)
    assert np.abs(result.image.astype(int) - displayed(f"{network}/dehazed.png")).max() <= 1


def test_a_checkpoint_resumes_to_the_same_weights():
    run = RunFolder(Path("aodnet"))
    trainer = Trainer(run)
    assert list(trainer.train()) == [2, 3]
    assert [p.loss for p in trainer.curves] == pytest.approx([0.13915, 0.13642], abs=1e-4)
    torch.testing.assert_close(load_file(run.weights), load_file("aodnet/finished.safetensors"))


def write_with_stored_shapes(path):
    """The real files are megabytes, so only their tensors' names and shapes are stored."""
    stored = json.loads(path.with_name(f"{path.stem}_shapes.json").read_text())
    torch.manual_seed(0)
    tensors = {name: 0.01 * torch.rand(shape) for name, shape in stored["shapes"].items()}
    save_file(tensors, path, stored["metadata"])
    return tensors


def test_the_default_networks_weights_load():
    tensors = write_with_stored_shapes(path := Path("auto/weights.safetensors"))
    torch.testing.assert_close(dict(load_network(path, "auto").state_dict()), tensors)


def test_the_default_networks_checkpoint_resumes():
    run = RunFolder(Path("auto"))
    tensors = write_with_stored_shapes(run.checkpoint)
    trainer = Trainer(run)
    state = dict(trainer.task.network.state_dict()) | trainer.optimiser.state()
    torch.testing.assert_close(state, tensors, rtol=0, atol=0)
    assert list(trainer.train()) == [2]
    assert np.isfinite(trainer.curves[-1].loss)
