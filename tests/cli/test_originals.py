"""No command replaces a file that it did not make from the same input."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from film import write_video
from helpers import contents, files_in, save, save_mpo

from unhaze import UnhazeError
from unhaze.batch.jobs import plan_jobs
from unhaze.io.atomic import atomic_write
from unhaze.io.claims import LOG_FOLDER
from unhaze.options import Options
from unhaze.web.view import Viewer

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs modes and signals")
TRAIN = "train set --model aodnet --steps 1 --batch-pairs 1 -o models"


@pytest.fixture
def run(cli, scene):
    """Two captures with the same file names. Commands are given as one text."""
    pair = scene.foggy[:, :480:4, :720:4]
    for capture, views in (("s1", pair), ("s2", pair[:, ::-1])):
        for eye, view in zip(("left", "right"), views, strict=True):
            save(f"{capture}/{eye}/a.png", view)
    for name, view in (("a.jpg", pair[0]), ("b.jpg", pair[1])):
        save(name, view)
    save("set/hazy/a.png", pair[0])
    save("set/clear/a.png", scene.clear[0, :480:4, :720:4])
    write_video(Path("v.mp4"), [pair[0]] * 6)
    return lambda command: cli(*command.split())


def is_refused(run, command, name):
    before = contents(".")
    done = run(command)
    return (done.code, contents(".")) == (1, before) and str(Path(name)) in done.errors[0]


def was_done(run, command):
    done = run(command)
    assert done.code == 0, done.errors
    return any("already done" in line for line in done.errors)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("remove s1/left -o s2/left", "s2/left/a.png"),
        ("remove -o a.jpg b.jpg", "a.jpg"),
        ("remove -o new/../a.jpg b.jpg", "a.jpg"),
        ("remove s1/left --right s1/right -o s2", "s2/left/a.png"),
        ("add s1/left --right s1/right -o s2", "s2/left/a.png"),
        ("remove a.jpg --save transmission", "a_dehazed_transmission.png"),
        (
            "remove a.jpg --right b.jpg --focal 90 --baseline 1 --save visibility",
            "a_dehazed_visibility.csv",
        ),
        ("remove v.mp4", "v_dehazed.mp4"),
        ("bench set", "report/index.html"),
        (TRAIN, "models/weights.safetensors"),
        (TRAIN, "models/curves.csv"),
        (TRAIN, "models/checkpoint.safetensors"),
    ],
)
def test_another_file_is_replaced_only_on_request(run, command, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("mine")
    assert is_refused(run, command, name)
    assert run(f"{command} --overwrite").code == 0
    assert Path(name).read_bytes() != b"mine"
    assert run(command).code == 0


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("remove a.jpg -o new/../a.jpg", "a.jpg"),
        ("remove a.jpg -o hard.jpg", "hard.jpg"),
        ("remove soft.jpg -o a.jpg", "a.jpg"),
        ("remove nest -o nest/nest", "nest/nest/a.jpg"),
        ("add s1/left --right s1/right -o s1", "s1/left/a.png"),
        ("dataset stereo s1 -o s1/left", "s1/left/a.png"),
        ("dataset stereo s1 -o .", "s1/left/a.png"),
        ("dataset movies v.mp4 --keep-indoor -o .", "v.mp4"),
    ],
)
def test_an_input_is_not_replaced_even_on_request(run, command, name):
    os.link("a.jpg", "hard.jpg")
    Path("soft.jpg").symlink_to("a.jpg")
    Path("nest/nest").mkdir(parents=True)
    shutil.copy("a.jpg", "nest/a.jpg")
    shutil.copy("b.jpg", "nest/nest/a.jpg")
    assert is_refused(run, f"{command} --overwrite", name)


@pytest.mark.parametrize(
    "command",
    [
        "remove a.jpg --save transmission",
        "remove a.jpg --strength 0",
        "remove p.mpo",
        *(f"remove v.mp4 -o w.{end}" for end in ("mp4", "mkv", "mov", "webm", "avi", "ts")),
    ],
)
def test_a_rerun_skips_and_other_settings_replace(run, photo, command):
    save_mpo("p.mpo", [photo, photo])
    assert [was_done(run, command) for _ in range(2)] == [False, True]
    assert not was_done(run, f"{command} --look bright")


def test_all_that_a_result_depends_on_counts(run, monkeypatch):
    for level in (1, 2):
        save("mask.png", np.full((120, 180), 100 * level, np.uint8))
        np.save("depth.npy", np.full((120, 180), 10.0 * level))
        for command in ("remove a.jpg --mask mask.png", "add a.jpg --depth depth.npy"):
            assert [was_done(run, command) for _ in range(2)] == [False, True]
    assert not was_done(run, "add a.jpg --depth depth.npy --beta 0.1")
    monkeypatch.setattr("unhaze.batch.jobs.program_fingerprint", lambda: "newer")
    assert not was_done(run, "remove a.jpg --mask mask.png")


def test_a_copied_folder_goes_on_and_its_logs_name_nothing(run):
    assert run("remove a.jpg -o out").code == 0
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    assert "1 done, 1 skipped (1 already done" in run("remove a.jpg b.jpg -o copy").errors[-1]
    for log in Path("copy", LOG_FOLDER).iterdir():
        assert set(log.name + log.read_text()) <= set("0123456789abcdef,\nwhole")


def test_an_edited_result_or_that_of_another_source_stays(run):
    run("remove a.jpg -o c.jpg")
    assert is_refused(run, "remove b.jpg -o c.jpg", "c.jpg")
    with Path("c.jpg").open("ab") as file:
        file.write(b"a caption")
    assert is_refused(run, "remove a.jpg -o c.jpg", "c.jpg")


def test_a_trial_never_replaces_a_whole_result(run):
    for options in ("--duration 0.1", "--start 0.1", ""):
        assert not was_done(run, f"remove v.mp4 {options}")
    for options in ("--duration 0.1", "--start 0.1 --overwrite"):
        assert is_refused(run, f"remove v.mp4 {options}", "v_dehazed.mp4")


def test_results_among_the_inputs_are_not_dehazed_again(run):
    run("remove a.jpg --save transmission")
    before = files_in(".")
    assert not was_done(run, "remove a.jpg a_dehazed.jpg a_dehazed_transmission.png --strength 0")
    assert files_in(".") == before
    assert run("remove a_dehazed.jpg").out.split() == ["a_dehazed_dehazed.jpg"]


@posix_only
def test_a_replacement_keeps_the_mode(run):
    run("remove a.jpg -o c.jpg")
    Path("c.jpg").chmod(0o600)
    assert not was_done(run, "remove a.jpg -o c.jpg --strength 0.5")
    assert Path("c.jpg").stat().st_mode & 0o777 == 0o600


def test_the_page_saves_over_its_own_result_only(run):
    assert is_refused(run, "view a.jpg -o b.jpg --no-browser", "b.jpg")
    [job] = plan_jobs([Path("a.jpg")], mark="_dehazed").jobs
    with Viewer(job, Options(), None).server(0) as server:
        for strength in (1, 0.5):
            server.routes("/save", {"method": "auto", "strength": strength})
        shutil.copy("b.jpg", "a_dehazed.jpg")
        with pytest.raises(UnhazeError, match="would be overwritten"):
            server.routes("/save", {"method": "auto", "strength": 1})


def test_export_replaces_its_own_runs_model_only(run, monkeypatch):
    def export(weights, path):
        with atomic_write(path) as temporary:
            temporary.write_bytes(b"unhaze_network" + weights.read_bytes())

    monkeypatch.setattr("unhaze.methods.export.export_onnx", export)
    for name in ("one", "two"):
        Path(name).mkdir()
        for file in ("recipe.json", "corpus.safetensors", "weights.safetensors"):
            Path(name, file).write_text(name)
    Path("one/model.onnx").write_text("unhaze_network, from before results had logs")
    for step in "12":
        Path("one/weights.safetensors").write_text(step)
        assert run("export one").code == run("export one -o m.onnx").code == 0
    assert is_refused(run, "export two -o m.onnx", "m.onnx")
    assert is_refused(run, "export two -o one/model.onnx", "one/model.onnx")
    assert run("export two -o m.onnx --overwrite").code == 0


@pytest.mark.parametrize(
    ("command", "change"), [(TRAIN, "--steps 2"), ("dataset stereo s1 -o models", "--seed 1")]
)
def test_a_folder_starts_over_only_on_request(run, command, change):
    assert run(command).code == 0
    assert is_refused(run, f"{command} {change}", "models")
    assert run(f"{command} {change} --overwrite").code == run(f"{command} {change}").code == 0


def test_a_report_without_logs_is_replaced_but_not_an_edited_one(run):
    run("bench set")
    shutil.rmtree(Path("report", LOG_FOLDER))
    assert run("bench set").code == 0
    Path("report/tables.md").write_text("my notes")
    assert is_refused(run, "bench set", "report/tables.md")


@posix_only
def test_sigterm_leaves_no_temporary_file(run, photo):
    write_video(Path("long.mp4"), [photo[:120, :180]] * 600)
    before = files_in(".")
    with subprocess.Popen([sys.executable, "-m", "unhaze", "remove", "long.mp4"]) as process:
        while process.poll() is None and not any(Path().glob(".*.part")):
            time.sleep(0.002)
        process.terminate()
    assert (process.returncode, files_in(".")) == (128 + signal.SIGTERM, before)
