import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import unhaze
from unhaze.core.kernel_cache import _private_temporary_folder

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows always has a user's cache")


@pytest.mark.parametrize("imports", ["unhaze", "numba, unhaze"])
def test_kernels_load_with_no_writable_install_or_home(tmp_path, imports):
    package, unwanted = tmp_path / "unhaze", shutil.ignore_patterns("__pycache__", "*.onnx")
    shutil.copytree(Path(unhaze.__file__).parent, package, ignore=unwanted)
    # A file in a folder's place stops root too, as permissions would not.
    for source in list(package.rglob("__init__.py")):
        source.with_name("__pycache__").touch()
    nowhere = package / "__pycache__"
    environment = {"HOME": str(nowhere), "TMPDIR": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    script = f"import {imports}, unhaze.finish, unhaze.core.resample, unhaze.io.onnx_model"
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert list(tmp_path.glob("unhaze-kernels-*/core_*"))


def test_a_folder_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    parents = tmp_path / "shared", tmp_path / "other"
    for parent in parents:
        parent.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(parents[0]))
    monkeypatch.setattr("unhaze.core.kernel_cache._SHARED_MEMORY", str(parents[1]))
    _private_temporary_folder().chmod(0o777)
    assert _private_temporary_folder().parent == parents[1]
