"""Training published networks on sets that `bench` reads."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import displayed, psnr, save
from safetensors.torch import load_file

from unhaze.methods.published import uhd
from unhaze.training.examples import Pictures
from unhaze.training.loop import Trainer
from unhaze.training.recipe import TRAINABLE, Recipe, RunFolder


@pytest.fixture
def four(cli, scene):
    """Hazy and clear pictures of 40x40."""
    clear = [scene.clear[0, top::4, left::4][:40, :40] for top in (0, 250) for left in (100, 400)]
    hazy = [np.uint8(0.5 * picture + 110) for picture in clear]
    for number in range(4):
        save(f"set/hazy/{number}_0.5.png", hazy[number])
        save(f"set/clear/{number}.png", clear[number])
    return np.array(hazy), np.array(clear)


@pytest.mark.parametrize("name", [name for name in TRAINABLE if not TRAINABLE[name].draws_fog])
def test_four_small_images_are_overfitted(cli, four, name, monkeypatch):
    monkeypatch.setattr(uhd, "GRID_SIDE_PX", 16)
    monkeypatch.setattr(uhd, "COLOUR_SIDE_PX", 16)
    assert cli("train", "set", "--model", name, "-o", "run", "--prepare-only").code == 0
    trainer = Trainer(RunFolder(Path("run")))
    side = 12 if name == "ffanet" else 40
    batch = Pictures(*torch.tensor(np.array(four))[:, :, :side, :side].permute(0, 1, 4, 2, 3) / 255)
    trainer.optimiser.learning_rate.fill_({"aodnet": 0.01, "4kdehazing": 0.01}.get(name, 0.0005))
    untouched = (batch.hazy - batch.target).abs().mean()
    assert any(
        trainer.optimiser.step([trainer.task.loss(batch)]) < untouched / 4 for _ in range(150)
    )


def test_a_run_resumes_and_its_weights_go_to_remove_and_bench(cli, four):
    Recipe("aodnet", "scratch", 120, 2, "adam", 0.01, crop_px=48).save(Path("recipe.json"))
    train = "train", "set", "--recipe", "recipe.json", "-o"
    assert cli(*train, "whole").out.strip() == str(Path("whole/weights.safetensors"))
    assert "stopped at step 1" in cli(*train, "run", "--minutes", 0).errors[-1]
    assert cli("train", "-o", "run").code == 0
    weights = "run/weights.safetensors"
    torch.testing.assert_close(load_file(weights), load_file("whole/weights.safetensors"))

    assert (
        cli("remove", "set/hazy/0_0.5.png", "-o", "a.png", "--method", f"aodnet={weights}").code
        == 0
    )
    assert psnr(displayed("a.png"), four[1][0]) > psnr(four[0][0], four[1][0]) + 8
    assert cli("bench", "set", "--method", f"aodnet={weights}", "-o", "report").code == 0
    for arguments, cause in [
        (("remove", "a.png", "--method", f"msbdn={weights}"), "another network"),
        (("export", "run"), "needs no export"),
        (("train", "-o", "run", "--model", "msbdn"), "is for aodnet"),
        (("train", "set", "-o", "new", "--model", "epdn"), "choose from"),
        (("train", "set/clear", "-o", "new", "--model", "aodnet"), "holds no test set"),
    ]:
        assert cause in cli(*arguments).errors[0]
