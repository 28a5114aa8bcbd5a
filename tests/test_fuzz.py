"""Every parser of ours, given damaged files, gives a result or our own error in one line."""

import json
import struct
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import street
import torch
from film import made_up_still, write_video
from helpers import read_corpus, save, save_mpo
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from safetensors import safe_open
from safetensors.torch import save_file

from unhaze import Rig, UnhazeError
from unhaze.datasets.films.candidates import read_candidates, read_decisions
from unhaze.datasets.manifest import read_samples
from unhaze.io.images import Output, read_views, write_pictures
from unhaze.io.stereo_photos import holds_two_views, join_views, views_as_files
from unhaze.io.video import open_video
from unhaze.methods.loading import Choice
from unhaze.methods.published.aodnet import AodNet
from unhaze.methods.weights import load_network
from unhaze.training.corpus import CorpusScene, write_corpus
from unhaze.training.recipe import Recipe

fuzzing = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.binary(max_size=6)), min_size=1, max_size=3
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=5,
)
FILE = {"path": "a.png", "sha256": "0"}
SAMPLE = {"version": 1, "id": "a", "scene": "a", "split": "val", "seed": 0, "renderer": 1}
SAMPLE |= {"parameters": {"beta": 0.1}, "sources": {"left": FILE}, "files": {"left_foggy": FILE}}
FRAME = {"version": 1, "id": "0123456789ab/000001"}
CANDIDATE = FRAME | {"source": "a", "shot": "b", "shot_frames": [0, 9], "time_s": 0, "reasons": []}
JSON_FILES = {
    "manifest.jsonl": (SAMPLE, read_samples),
    "candidates.jsonl": (CANDIDATE, lambda path: read_candidates(path.parent)),
    "decisions.jsonl": (FRAME | {"keep": True}, lambda path: read_decisions(path.parent)),
    "recipe.json": ({"version": 1, "network": "aodnet", "steps": 5, "seed": 1}, Recipe.load),
    "camera.json": (json.loads(street.CITYSCAPES), Rig.load),
}
CALIBRATIONS = [street.KITTI_2012, street.KITTI_2015, street.DRIVING_STEREO, street.MIDDLEBURY]
CALIBRATIONS += [
    "height: 120\nwidth: 240\np: [300, 0, 119.5, -150, 0, 300, 59.5, 0, 0, 0, 1, 0]\n",
    "%YAML:1.0\n---\n"
    + "".join(
        f"P{eye}: !!opencv-matrix\n  data: [300, 0, 119.5, {shift}, 0, 300, 59.5, 0, 0, 0, 1, 0]\n"
        for eye, shift in ((1, 0), (2, -150))
    ),
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def at_worst_our_error():
    try:
        yield
    except UnhazeError as error:
        assert len(str(error).split("\n")) == 1


def damaged(name, content, edits, *, within=None, in_place=False):
    for share, length, noise in edits:
        at = int(share * (within or len(content)))
        content = content[:at] + noise + content[at + (len(noise) if in_place else length) :]
    street.write(name, content)
    return Path(name)


def with_a_value_changed(data, tree):
    if not (isinstance(tree, dict | list) and tree and data.draw(st.integers(0, 4))):
        return data.draw(VALUES)
    key = data.draw(st.sampled_from(list(tree) if isinstance(tree, dict) else range(len(tree))))
    changed = tree.copy()
    changed[key] = with_a_value_changed(data, tree[key])
    if not data.draw(st.integers(0, 5)):
        del changed[key]
    return changed


@pytest.mark.parametrize("name", JSON_FILES)
@fuzzing
@given(edits=EDITS, data=st.data())
def test_json_files(name, edits, data):
    record, read = JSON_FILES[name]
    for content, changes in ((record, edits), (with_a_value_changed(data, record), [])):
        with at_worst_our_error():
            read(damaged(name, json.dumps(content).encode(), changes))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", JSON_FILES)
def test_json_files_as_people_save_them(name, encoding):
    record, read = JSON_FILES[name]
    clean = read(damaged(name, json.dumps(record).encode(), []))
    edited = f"# mesuré\r\n{json.dumps(dict(reversed(record.items())))}\r\n\r\n  // old\r\n"
    assert read(damaged(name, edited.encode(encoding), [])) == clean


@fuzzing
@given(st.sampled_from(CALIBRATIONS), EDITS)
def test_calibrations(text, edits):
    assert Rig.load(damaged("calib", text.encode(), [])).baseline_m == 0.5
    with at_worst_our_error():
        assert Rig.load(damaged("calib", text.encode(), edits)).baseline_m > 0


@pytest.mark.parametrize("piece", ["[", '{"a":', "- ", "/*", " ", "a: &a [*a]\n", "P2:"])
@pytest.mark.parametrize("read", [Rig.load, Recipe.load, read_samples])
def test_a_piece_repeated_endlessly_is_refused(read, piece):
    with pytest.raises(UnhazeError):
        read(damaged("file", (piece * 200_000 + "x").encode(), []))


@pytest.mark.parametrize("legacy", [False, True])
@fuzzing
@given(edits=EDITS)
def test_torch_checkpoints(legacy, edits):
    torch.save({"conv_in.bias": torch.ones(16)}, "a", _use_new_zipfile_serialization=not legacy)
    path = damaged("a", Path("a").read_bytes(), edits, in_place=True)
    with at_worst_our_error():
        Choice("aodnet" if len(edits) == 3 else "griddehazenet", path.absolute()).load()


@fuzzing
@given(EDITS, st.data())
def test_our_own_weights_and_corpus(edits, data):
    pixels = np.zeros((1, 3, 16, 16), np.uint8)
    write_corpus([CorpusScene("a", pixels, pixels[:, 0] / 2)], Path("corpus"), most_bytes=10**6)
    with safe_open("corpus", "pt") as file:
        tensors = {name: file.get_tensor(name) for name in ("0.views", "0.roots")}
        corpus = tensors, json.loads(file.metadata()["unhaze"])
    recipe = {"network": "aodnet", "ablation": "none"}
    state = {f"module.{name}": tensor for name, tensor in AodNet().state_dict().items()}
    weights = state, {"kind": "weights", "version": 1, "recipe": recipe}
    for (tensors, header), read in ((corpus, read_corpus), (weights, load_network)):
        for told, changes in ((header, edits), (with_a_value_changed(data, header), [])):
            save_file(tensors, "file", {"unhaze": json.dumps(told)})
            with at_worst_our_error():
                read(damaged("copy", Path("file").read_bytes(), changes, in_place=True))


@fuzzing
@given(EDITS)
def test_mpo_tags(edits):
    save_mpo("a.mpo", made_up_still(0, 32, 16))
    assert holds_two_views(Path("a.mpo"))
    path = damaged("a.mpo", Path("a.mpo").read_bytes(), edits, within=110, in_place=True)
    with at_worst_our_error():
        if len(read_views([path])) == 2:
            with views_as_files(path) as views:
                join_views(views, path, Path("b.mpo"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@fuzzing
@given(edits=EDITS, target=st.sampled_from(["b.jpg", "b.png", "b.tif", "b.webp"]))
def test_picture_metadata(suffix, edits, target):
    exif, pixels = Image.Exif(), np.full((4, 4, 3), 99, np.uint8)
    exif[271], exif[0x8769] = "Maker", {37500: b"note", 40962: 4}
    save(f"a.{suffix}", pixels, exif=exif.tobytes(), xmp=b"<a>Thumbnails</a>")
    path = damaged(
        f"a.{suffix}", Path(f"a.{suffix}").read_bytes(), edits, within=300, in_place=True
    )
    with at_worst_our_error():
        [picture] = read_views([path])
        write_pictures([Output(Path(target), picture.pixels[:1, :1] // 2, like=picture)])


def test_an_mpo_that_lists_its_pictures_endlessly_is_read_once():
    count, start = 30_000, b"\xff\xd8\xff\xe2\xff\xffMPF\0II*\0" + struct.pack("<I", 8)
    directory = struct.pack("<H", count) + struct.pack("<2H2I", 0xB002, 7, 300_000, 16) * count
    assert not holds_two_views(damaged("a.mpo", start + directory, []))


@settings(fuzzing, max_examples=60)
@given(
    st.sampled_from(["left_right", "anaglyph_cyan_red", "block_lr"]) | st.text(max_size=5), EDITS
)
def test_video_tags(tag, edits):
    write_video("a.mkv", [np.zeros((16, 32, 3), np.uint8)], "left_right" if "\0" in tag else tag)
    for changes in ([], edits):
        path = damaged("b.mkv", Path("a.mkv").read_bytes(), changes, within=500, in_place=True)
        with at_worst_our_error(), open_video(path) as video:
            video.stereo_tag()
