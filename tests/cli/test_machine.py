"""What depends on the machine: a GPU, and compiled code."""

import os
import subprocess
import sys

import onnxruntime
import pytest
import torch
from helpers import displayed, psnr, save

import unhaze
from unhaze.cli.console import NOTICE

HAS_CUDA = "CUDAExecutionProvider" in onnxruntime.get_available_providers()


@pytest.mark.skipif(not HAS_CUDA, reason="needs onnxruntime-gpu")
def test_cuda_gives_what_the_cpu_does(photo):
    assert psnr(unhaze.dehaze(photo, device="cuda").image, unhaze.dehaze(photo).image) > 45


@pytest.mark.skipif(HAS_CUDA or torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_without_cuda_it_says_what_to_install(cli, photo, monkeypatch):
    save("a.png", photo)
    remove = "remove", "a.png", "--device", "cuda"
    for method, cause in ("auto", "onnxruntime-gpu"), ("aodnet=a.png", "torch"), ("dcp", "CPU"):
        [line] = cli(*remove, "--method", method).errors
        assert cause in line
    # With the package but no working driver, ONNX Runtime would quietly use the CPU.
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    assert "driver" in cli(*remove).errors[-1]


def test_only_the_first_run_says_that_it_compiles(cli, photo, tmp_path):
    save("a.png", photo)
    command = [sys.executable, "-m", "unhaze", "remove", "a.png"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [subprocess.run(command, env=environment, capture_output=True, text=True) for _ in "12"]
    assert [run.stderr.count(NOTICE) for run in runs] == [1, 0]
    assert displayed("a_dehazed.png").shape == photo.shape


def test_help_and_import_load_nothing_heavy():
    script = "import sys, unhaze.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"av", "cv2", "numba", "onnxruntime", "pyvips", "torch"} & set(loaded.split())
