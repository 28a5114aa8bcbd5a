import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import displayed, psnr, save
from safetensors.torch import load_file

from unhaze import InputError
from unhaze.io.tensors import write_tensors
from unhaze.methods.bidnet.losses import Vgg16Features
from unhaze.training.loop import Trainer
from unhaze.training.recipe import CHOICES, Recipe, RunFolder

TRAIN = ("train", "clear", "--steps", 4, "--batch-pairs", 1)


@pytest.fixture
def prepared(cli, scene):
    save("clear/a_L.png", scene.clear[0, ::2, ::2])
    save("clear/a_R.png", scene.clear[1, ::2, ::2])
    save("clear/b.jpg", scene.clear[0, ::2, ::-2])
    Path("clear/broken.png").touch()
    run = cli(*TRAIN, "-o", "run", "--prepare-only")
    assert run.code == 0
    assert "broken.png" in "".join(run.errors)
    return RunFolder(Path("run"))


def test_a_broken_run_resumes_to_the_same_weights_and_they_dehaze(cli, prepared, scene):
    shutil.copytree("run", "bare")
    absent = ["cv2", "matplotlib", "numba", "onnx", "onnxruntime", "pyvips", "rich", "typer"]
    bare = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    bare += "from unhaze.training.__main__ import main; main()"
    subprocess.run([sys.executable, "-c", bare, "bare"], check=True)

    assert list(Trainer(prepared).train(most_seconds=0)) == [1]
    assert cli(*TRAIN, "-o", "run").code == 0
    torch.testing.assert_close(
        load_file(prepared.weights), load_file("bare/weights.safetensors"), rtol=0, atol=0
    )
    assert [row.split(",")[0] for row in prepared.curves.read_text().split()] == ["step", "1", "4"]
    assert displayed(prepared.plot).std() > 0

    save("foggy.png", scene.foggy[0])
    assert cli("remove", "foggy.png", "--method", "auto=run/model.onnx").code == 0
    assert psnr(displayed("foggy_dehazed.png"), scene.clear[0]) > 18

    assert "other settings" in cli(*TRAIN, "-o", "run", "--steps", 9).errors[0]
    Path("clear/b.jpg").unlink()
    assert "other pictures" in cli(*TRAIN, "-o", "run").errors[0]


def on_two_processes(*arguments):
    torchrun = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    return subprocess.check_output(
        [sys.executable, *torchrun.split(), *arguments], text=True
    ).split()


def test_a_team_has_let_go_of_its_threads_before_python_ends(tmp_path):
    """One that is left can abort its process, and torchrun then kills the leader as it saves."""
    script = """
import atexit, weakref, torch
from unhaze.training.process_group import ProcessGroup
atexit.register(lambda: team.leads and print(group()))
team = ProcessGroup()
group = weakref.ref(torch.distributed.group.WORLD)
torch.optim.Adam([torch.zeros(1, requires_grad=True)])
team.follow()
"""
    (tmp_path / "script.py").write_text(script)
    assert on_two_processes(tmp_path / "script.py") == ["None"]


def test_two_processes_train_the_weights_that_one_does(cli, prepared):
    Recipe(steps=3, batch_pairs=6, optimiser="adam").save(prepared.recipe)
    shutil.copytree("run", "team")
    start = Trainer(prepared).task.network.state_dict()
    list(Trainer(prepared).train())
    assert on_two_processes("-m", "unhaze", "train", "-o", "team") == [str(Path("team/model.onnx"))]

    alone, together = load_file(prepared.weights), load_file("team/weights.safetensors")
    moved, gap = (
        sum((alone[k] - other[k]).abs().sum() for k in alone) for other in (start, together)
    )
    assert gap < moved / 100


@pytest.mark.parametrize(
    ("network", "ablation"), [("auto", "none"), *(("bidnet", name) for name in CHOICES["ablation"])]
)
def test_one_batch_can_be_learned_from_scratch(prepared, network, ablation, monkeypatch):
    monkeypatch.setattr("unhaze.training.tasks.BIDNET_CROP", (32, 64))
    write_tensors(prepared.vgg, Vgg16Features().state_dict(), "vgg16", 1, {})
    Recipe(network=network, ablation=ablation, start="scratch").save(prepared.recipe)
    trainer = Trainer(prepared)
    batch = trainer.task.draw(1)
    trainer.optimiser.learning_rate.fill_(0.001)
    before = trainer.task.score(batch).nanmean()
    for _ in range(25):
        trainer.optimiser.step([trainer.task.loss(batch)])
    assert trainer.task.score(batch).nanmean() > before + 3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"step": 1}, "unknown setting 'step'"),
        ({"steps": 0}, "steps is 0"),
        ({"steps": "9"}, "whole number"),
        ({"version": 2}, "version is 2"),
        ([], "JSON object"),
    ],
)
def test_bad_recipes_are_refused(tmp_path, settings, cause):
    (tmp_path / "r.json").write_text(json.dumps(settings))
    with pytest.raises(InputError, match=cause):
        Recipe.load(tmp_path / "r.json")


def test_committed_recipes_load():
    recipes = [Recipe.load(path) for path in (Path(__file__).parents[2] / "recipes").glob("*.json")]
    assert {recipe.network for recipe in recipes} == {"auto", "auto-photo", "bidnet"}
