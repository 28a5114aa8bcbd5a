import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import contents, displayed, read_corpus, save
from street import CITYSCAPES, street, write

from unhaze import InputError, OutputError
from unhaze.datasets import files
from unhaze.datasets.manifest import read_set
from unhaze.datasets.pytorch import FoggyPairs

BUILD = "dataset", "stereo", "in", "--preset", "bidnet", "-o"
FOGGY = "leftImg8bit_foggy/train/ulm/ulm_0_leftImg8bit_foggy_beta_0.01.png"


def cityscapes(number, split="train"):
    views, (disparity, _) = street(number)
    stem = f"{split}/ulm/ulm_{number}"
    save(f"in/leftImg8bit/{stem}_leftImg8bit.png", views[0])
    save(f"in/rightImg8bit/{stem}_rightImg8bit.png", views[1])
    save(f"in/disparity/{stem}_disparity.png", (disparity * 256 + 1).astype(np.uint16))
    write(f"in/camera/{stem}_camera.json", CITYSCAPES)


@pytest.fixture(autouse=True)
def _source(cli):
    for number, split in enumerate(["train", "train", "val"]):
        cityscapes(number, split)


def test_names_parameters_and_pixels(cli):
    result = cli(*BUILD, "out")
    assert (result.code, result.out) == (0, "out/manifest.jsonl\n")
    assert result.errors[-1] == "unhaze: foggy pairs: train 6, val 3"
    lines = list(map(json.loads, Path("out/manifest.jsonl").read_text().splitlines()))
    assert lines[1]["files"]["left_foggy"]["path"] == FOGGY
    assert {(line["version"], line["renderer"], line["seed"]) for line in lines} == {(1, 1, 0)}
    assert len({line["parameters"]["airlight"][0] for line in lines}) == 9
    for line in lines:
        [airlight] = set(line["parameters"]["airlight"])
        assert 0.7 < airlight < 1
        for eye in ("left", "right"):
            foggy, t = (
                displayed(f"out/{line['files'][f'{eye}_{kind}']['path']}")
                for kind in ("foggy", "transmittance")
            )
            clear, t = displayed(f"in/{line['sources'][eye]['path']}"), t[..., None] / 65535
            assert np.abs(clear * t + 255 * airlight * (1 - t) - foggy).max() < 0.501


def test_the_seed_alone_decides_the_bytes(cli):
    for folder, jobs, seed in (("one", 1, 0), ("four", 4, 0), ("other", 4, 1)):
        cli(*BUILD, folder, "--jobs", jobs, "--seed", seed)
    assert contents("one") == contents("four")
    assert contents("one")[FOGGY] != contents("other")[FOGGY]


def test_a_killed_build_resumes(cli):
    for number in range(3, 12):
        cityscapes(number)
    with subprocess.Popen([sys.executable, "-m", "unhaze", *BUILD, "out", "--jobs", "1"]) as build:
        while build.poll() is None and not list(Path("out/.progress").glob("*.jsonl")):
            time.sleep(0.005)
        build.kill()
    write(f"out/leftImg8bit_foggy/.{'0' * 32}.part", "half a file")
    with pytest.raises(InputError, match="unfinished"):
        read_set(Path("out"))
    written = Path("out", FOGGY).stat().st_mtime_ns
    cli(*BUILD, "out")
    cli(*BUILD, "whole")
    assert Path("out", FOGGY).stat().st_mtime_ns == written
    assert contents("out") == contents("whole")


def test_damaged_results_and_changed_sources_are_made_again(cli):
    cli(*BUILD, "out")
    write(f"out/{FOGGY}", "")
    write("in/camera/val/ulm/ulm_2_camera.json", CITYSCAPES.replace("0.5}", "0.6}") + " ")
    cityscapes(3)
    cli(*BUILD, "out")
    cli(*BUILD, "whole")
    assert contents("out") == contents("whole")


@pytest.mark.parametrize(
    ("change", "cause"),
    [("--seed 1", "seed 0, not 1"), ("--linear", "linear"), ("--beta 1", "beta")],
)
def test_changed_settings_are_refused(cli, change, cause):
    cli(*BUILD, "out")
    before = contents("out")
    result = cli(*BUILD, "out", *change.split())
    assert (result.code, contents("out")) == (1, before)
    assert cause in result.errors[0]


def test_a_folder_of_other_things_is_never_written_to(cli):
    cli(*BUILD, "out")
    for name, view in zip("LR", street()[0], strict=True):
        save(f"other/7_{name}.png", view)
    before = contents(".")
    assert "is not empty" in cli(*BUILD, "in").errors[0]
    assert "other pictures" in cli("dataset", "stereo", "other", "-o", "out").errors[0]
    assert contents(".") == before


def test_an_output_inside_the_source_is_not_read_back(cli):
    for name, view in zip(("left", "right"), street()[0], strict=True):
        save(f"plain/{name}/7.png", view)
    for _ in range(2):
        result = cli("dataset", "stereo", "plain", "-o", "plain/fog")
        assert "uncalibrated" in result.errors[0]
        assert result.errors[-1] == "unhaze: foggy pairs: all 3"
    assert not read_set(Path("plain/fog"))[0].parameters["in_metres"]


def test_a_bad_frame_is_reported_and_the_rest_go_on(cli):
    write("in/disparity/train/ulm/ulm_0_disparity.png", "not a picture")
    Path("in/rightImg8bit/train/ulm/ulm_1_rightImg8bit.png").unlink()
    result = cli(*BUILD, "out")
    assert result.code == 1
    assert re.search("ulm_0_disparity.png: is trunc.*ulm_1.*no right view", " ".join(result.errors))
    assert {sample.split for sample in read_set(Path("out"))} == {"val"}


def test_a_full_disk_stops_the_build(cli, monkeypatch):
    def refuse(_):
        raise OutputError("No space left on device")

    monkeypatch.setattr(files, "write_pictures", refuse)
    assert cli(*BUILD, "out").errors[1:] == ["unhaze: No space left on device"]


def test_a_manifest_saved_on_windows_reads_the_same(cli):
    cli(*BUILD, "out")
    clean, manifest = read_set(Path("out")), Path("out/manifest.jsonl")
    lines = [
        json.dumps(json.loads(line), sort_keys=True) for line in manifest.read_text().splitlines()
    ]
    manifest.write_bytes("\r\n".join([*lines, "", ""]).encode("utf-8-sig"))
    assert read_set(Path("out")) == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "line 1: version is 2"),
        ('"split": "val"', '"split": 3', "line 7: is not a whole sample"),
        ("}}}\n", "\n", "line 1: is not a whole sample"),
        ('"leftImg8bit_clear/', '"../', "leads outside"),
        ('"leftImg8bit_clear/', '"/', "leads outside"),
    ],
)
def test_a_bad_manifest_names_its_line(cli, old, new, cause):
    cli(*BUILD, "out")
    write("out/manifest.jsonl", Path("out/manifest.jsonl").read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_set(Path("out"))


def test_pytorch_reads_it_in_worker_processes(cli):
    cli(*BUILD, "out")
    loader = torch.utils.data.DataLoader(FoggyPairs("out", "train"), 6, num_workers=1, timeout=60)
    [batch] = loader
    t, airlight = batch["right_transmittance"], batch["airlight"][..., None, None]
    assert (
        batch["right_clear"] * t + airlight * (1 - t) - batch["right_foggy"]
    ).abs().max() < 0.002
    assert np.array_equal((batch["left_clear"][0] * 255).round().permute(1, 2, 0), street()[0][0])


def test_train_takes_its_geometry_and_leaves_its_validation_split(cli):
    cli(*BUILD, "out")
    write("recipe.json", '{"network": "bidnet", "start": "scratch", "ablation": "no-perceptual"}')
    arguments = "train out -o run --recipe recipe.json --steps 1 --batch-pairs 1 --prepare-only"
    assert cli(*arguments.split()).code == 0
    scenes = read_corpus(Path("run/corpus.safetensors"))
    assert [scene.name for scene in scenes] == ["out/train/ulm/ulm_0", "out/train/ulm/ulm_1"]
    assert scenes[0].rig == (300 / 240, 0.5, 0)
    assert scenes[0].disparity[:, 65, 125] * 240 == pytest.approx([20, 20], abs=0.5)
