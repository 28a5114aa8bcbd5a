"""Every command and every piece of Python in the manual is run, on small made-up files."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import motorcycle
import numpy as np
import pytest
import street
import torch
import yaml
from film import Take, made_up_still, pack, write_film, write_video
from helpers import displayed, save, save_mpo

import unhaze
from unhaze.methods.weights import build_network, save_weights
from unhaze.web.server import LocalServer

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What is added to a command to keep it short, offline and on this machine.
ADDED = {
    "unhaze train": "--steps 1 --batch-pairs 1",
    "torchrun": "--steps 1 --batch-pairs 1",
    "unhaze view": "--no-browser",
    "unhaze dataset review": "--no-browser",
    "unhaze dataset movies": "--keep-indoor",
    "dask scheduler": "--host 127.0.0.1 --port 0 --no-dashboard",
    "dask worker": "--host 127.0.0.1 --no-dashboard --no-nanny",
    "python benchmarks/transfer.py": "--steps 1 --seeds 1",
}
# `.ci/run` is made of these, and the first one runs this test.
RUN_BY_CI = "python3 scripts/run.py test", "python3 scripts/check_install.py"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def playground(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    clear, (disparity, _) = street.street()
    pair = [view // 2 + 100 for view in clear]
    for name in [
        "photo.jpg",
        "photo.png",
        "a.jpg",
        "b.png",
        "foggy.jpg",
        "holiday/1.jpg",
        "hazy.ppm",
    ]:
        save(folder / name, pair[0])
    for eye, side, view, sharp in zip(("left", "right"), "LR", pair, clear, strict=True):
        save(folder / f"{eye}.png", view)
        save(folder / f"{side}/1.png", view)
        write_video(folder / f"{eye}.mp4", [view] * 3)
        save(folder / f"my_pairs/1_{side}.png", sharp)
        save(folder / f"photos/1_{side}.png", made_up_still(3)[side == "R"])
        for split in ("train", "val"):
            save(folder / f"cityscapes/{eye}Img8bit/{split}/a/{split}_{eye}Img8bit.png", sharp)
        matrix, shift = [300, 0, 119.5, 0, 300, 59.5, 0, 0, 1], -150 * (side == "R")
        info = {"width": 240, "height": 120, "k": matrix, "d": [0] * 5, "r": [1, 0, 0, 0] * 2 + [1]}
        projection = [*matrix[:3], shift, *matrix[3:6], 0, *matrix[6:], 0]
        street.write(folder / f"{eye}.yaml", yaml.safe_dump(info | {"p": projection}))
    for name in ("SOTS", "I-HAZE", "NH-HAZE", "RESIDE"):
        save(folder / name / "hazy/1_0.8.png", pair[0])
        save(folder / name / "clear/1.png", clear[0])
    save(folder / "results/1_0.8.png", clear[0])
    save(folder / "my_photos/1.jpg", clear[0])
    save(folder / "d.png", (disparity * 256 + 1).astype(np.uint16))
    street.write(folder / "depth.pfm", street.pfm(150 / (disparity + 1)))
    street.write(folder / "camera.json", street.CITYSCAPES)
    save_mpo(folder / "DSCF0007.MPO", pair)
    write_video(folder / "drive.mp4", [pair[0]] * 60)
    write_video(folder / "trip.mkv", [pack(pair, "half-sbs")] * 3)
    for seed, name in enumerate(["one.mkv", "two.mp4"]):
        write_film(folder / name, [Take(made_up_still(seed), pan=0)])
    recipe = {"network": "aodnet", "ablation": "none"}
    save_weights(build_network("aodnet"), folder / "aod.safetensors", recipe, 0)
    return folder


@pytest.fixture
def here(cli, playground, monkeypatch):
    shutil.copytree(playground, ".", dirs_exist_ok=True)
    for name in ("src", "examples", "benchmarks"):
        Path(name).symlink_to(ROOT / name)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setattr(LocalServer, "serve_forever", lambda _: None)


def run_line(line, cli, background):
    line = line.partition("  #")[0].strip()
    extra = next((added for start, added in ADDED.items() if line.startswith(start)), "")
    extra = "" if "--manifest" in line else extra
    words = shlex.split(f"{line.removesuffix('&')} {extra}")
    if line == "python3 scripts/run.py example":
        motorcycle.main(Path("out"))
    elif line.endswith("&"):
        background.callback(background.enter_context(subprocess.Popen(words)).kill)
        while not Path("cluster.json").exists():
            time.sleep(0.05)
    elif words[0] == "unhaze":
        result = cli(*words[1:])
        assert result.code == 0, (line, result.errors)
    elif not line.startswith((*RUN_BY_CI, "#")):
        subprocess.run(f"{line} {extra}", shell=True, check=True)


@pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda p: p.name
)
def test_the_page_can_be_followed(cli, here, page):
    if page.name == "onnx.md" and "ONNXRUNTIME" not in os.environ:
        pytest.skip("set ONNXRUNTIME to the folder of its C++ headers and library")
    with ExitStack() as background:
        for line in "".join(blocks(page, "sh")).splitlines():
            run_line(line, cli, background)

    left, right = displayed("left.png"), displayed("right.png")
    names = {"unhaze": unhaze, "torch": torch, "image": left, "depth": np.full((120, 240), 50.0)}
    names |= {"left_image": left, "right_image": right, "stamp": 0, "camera": [(left, right, 0)]}
    for block in blocks(page, "python"):
        exec(block, names)
    if page.name == "onnx.md":
        expected = unhaze.Stream(look="physical", denoise=0).process(displayed("hazy.ppm")).image
        assert np.abs(np.int16(expected) - displayed("clear.ppm")).max() <= 1
        assert np.abs(np.int16(expected) - left).mean() > 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
