"""The data manifest, the labeller, and training the network for photographs."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import save
from skimage import data
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from unhaze import UnhazeError
from unhaze.auto.network.stages import NetworkOutput
from unhaze.auto.real_losses import RealHaze, real_haze_loss
from unhaze.core.shipped import shipped_file
from unhaze.methods.table import resolve
from unhaze.methods.weights import build_network, load_network
from unhaze.training import run as preparing
from unhaze.training.corpus import CorpusScene, open_corpus, write_corpus
from unhaze.training.data_manifest import folder_hash
from unhaze.training.labeller import Labeller
from unhaze.training.loop import Trainer
from unhaze.training.recipe import Recipe, RunFolder
from unhaze.training.tasks import split


def small_run(folder, network, **settings):
    views = np.random.default_rng(0).integers(0, 255, (2, 3, 32, 64), np.uint8)
    nearness, regions = views[:, 0] / 2550, views[:1, :, :16, :32]
    scenes = [
        CorpusScene("pair", views, nearness),
        CorpusScene("clear", views[:1], nearness[:1], regions=regions),
        CorpusScene("fog", views[1:], nearness[1:], regions=regions, haze="fog"),
    ]
    run = RunFolder(folder)
    write_corpus(scenes, run.corpus, most_bytes=10**6)
    Recipe(network, batch_pairs=1, corpus_height=32, corpus_width=64, **settings).save(run.recipe)
    return run


def test_a_manifest_is_checked_and_names_sequences(cli):
    for name in ("a_1", "a_2", "b_1", "test_scene"):
        save(f"root/walks/{name}.png", data.chelsea()[::3, ::3])
    entry = {"version": 1, "folder": "walks", "source": "ours", "licence": "CC0"}
    entry |= {"sequence": "[a-z]+", "left_out": ["test_scene.png"]}
    command = "train", "root", "--data-manifest", "data.jsonl", "--prepare-only", "-o", "run"

    Path("data.jsonl").write_text(json.dumps(entry | {"sha256": "0"}))
    assert folder_hash(Path("root/walks")) in cli(*command).errors[0]
    Path("data.jsonl").write_text(json.dumps(entry | {"sha256": folder_hash(Path("root/walks"))}))
    assert cli(*command).code == 0
    scenes = open_corpus(Path("run/corpus.safetensors"))
    parts = split(scenes, lambda scene: scene.sequence)
    assert sorted([scene.sequence for scene in part] for part in parts) == [
        ["walks/a", "walks/a"],
        ["walks/b"],
    ]


def test_the_labeller_finds_sky_and_depth(scene):
    try:
        labeller = Labeller()
    except UnhazeError:
        pytest.skip("needs the Hugging Face hub")
    rocket, motorcycle = labeller(data.rocket()), labeller(scene.clear[0])
    assert rocket.regions[0, :80, 100:500].mean() > 0.9
    assert not rocket.regions[0, 160:400, 315:330].any()
    assert not rocket.nearness[rocket.regions[0] == 1].any()
    assert (motorcycle.haze, motorcycle.regions[0].max()) == ("none", 0)
    assert np.corrcoef(motorcycle.nearness.ravel(), scene.transmission[0].ravel())[0, 1] > 0.5


def test_the_photograph_network_starts_as_the_one_it_grows_from(scene, tmp_path, monkeypatch):
    shipped = shipped_file("auto", ".safetensors")
    backbone = type(build_network("auto-photo").backbone)
    monkeypatch.setattr(preparing, "_download", lambda _: {})
    monkeypatch.setattr(backbone, "folded", lambda self, _: self.state_dict())
    run = small_run(tmp_path, "auto-photo", start="given", steps=1)
    preparing.prepare_run(
        run, Recipe.load(run.recipe), [], start=shipped, progress=None, report=print
    )
    views = torch.tensor(scene.foggy[:1, :192, :512]).permute(0, 3, 1, 2) / 255
    expected = load_network(shipped)(views, torch.arange(1))
    torch.testing.assert_close(load_network(run.start)(views)[:3], expected[:3])

    assert list(Trainer(run).train()) == [1]
    before, after = load_network(run.start), load_network(run.weights)
    torch.testing.assert_close(before.backbone.state_dict(), after.backbone.state_dict())
    assert after.hint_deep.weight.any()


def test_real_haze_should_come_off_far_terrain_and_not_off_the_sky():
    rock = torch.rand(1, 1, 192, 512, generator=torch.manual_seed(0)) * 0.5
    is_sky = (torch.arange(192) < 96).float().view(1, 1, -1, 1).expand_as(rock)
    hazy = torch.lerp(rock * 0.5 + 0.4, torch.tensor(0.7), is_sky).expand(-1, 3, -1, -1)
    regions = torch.cat([is_sky, 1 - is_sky, 0 * is_sky], 1)
    one = torch.ones(1, 1, 1, 1)

    def loss(in_sky, on_land):
        level = torch.lerp(torch.tensor(on_land), torch.tensor(in_sky), is_sky)
        planes = torch.cat([level, *[0 * level] * 4], 1)
        output = NetworkOutput(planes, one.expand(-1, 3, 1, 1) * 0.8, None, one, one, *[None] * 3)
        return real_haze_loss(output, RealHaze(hazy, regions, one < 0, one))

    assert loss(1.0, 0.58) < min(loss(1.0, 1.0), loss(0.58, 0.58), loss(1.0, 0.3))


class NoHostTensors(TorchDispatchMode):
    """A captured CUDA graph can neither read a value nor copy one from the host."""

    def __torch_dispatch__(self, operation, _, arguments=(), options=None):
        tensors = [each for each in tree_leaves(arguments) if isinstance(each, torch.Tensor)]
        assert all(each.is_meta or each.ndim == 0 for each in tensors), operation
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("network", ["auto", "auto-photo"])
def test_a_step_can_run_wholly_on_another_device(tmp_path, network):
    """Meta tensors have no values, so any branch on one fails, as it would in a GPU's graph."""
    run = small_run(tmp_path, network)
    recipe = Recipe.load(run.recipe)
    task = resolve(recipe.training.task)(recipe, run, torch.device("meta"))
    with NoHostTensors():
        loss = task.loss(task.draw(2))
    assert (loss.is_meta, loss.shape, loss.requires_grad) == (True, (), True)


def test_a_run_whose_gradients_are_nan_stops_before_it_saves(tmp_path):
    run = small_run(tmp_path, "auto", steps=4)
    trainer = Trainer(run)
    trainer.task.loss = lambda _: next(trainer.task.network.parameters()).sum() * torch.nan
    with pytest.raises(UnhazeError, match="4 gradients in the last 4 steps were NaN"):
        list(trainer.train())
    assert not run.weights.exists()


def test_an_unknown_network_is_refused():
    with pytest.raises(UnhazeError, match="no trainable network 'typo'"):
        build_network("typo")


def test_a_dropped_download_is_one_line(monkeypatch):
    def drop(*_):
        raise RuntimeError("connection reset")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", drop)
    with pytest.raises(UnhazeError, match="cannot download timm/vgg16"):
        preparing._fetch_vgg(Path("unused"))
