import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import files_in, save
from street import write

from unhaze import InputError
from unhaze.batch import workers
from unhaze.batch.jobs import plan_jobs
from unhaze.batch.memory import memory_of
from unhaze.batch.outcomes import run_jobs
from unhaze.io.folders import list_files


@pytest.fixture
def _locked_folders(monkeypatch):
    """Permissions would not stop root."""
    real = os.scandir

    def scandir(path):
        if Path(str(path)).name in ("locked", "lost+found"):
            raise PermissionError(13, "Permission denied", str(path))
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)


@pytest.mark.usefixtures("_locked_folders")
def test_every_file_is_done_skipped_or_failed(cli, photo):
    for name in ("a", "z", "locked/b", "lost+found/c"):
        save(f"in/{name}.png", photo)
    write("in/a.xmp", "")
    os.mkfifo("in/pipe.png")
    for name, target in ("self.png", "self.png"), ("self", "self"), ("gone.png", "x"), ("up", "."):
        Path("in", name).symlink_to(target)
    run = cli("remove", "in", "-o", "out")
    assert (run.code, files_in("out")) == (1, ["a.png", "z.png"])
    assert [line.removeprefix("unhaze: ") for line in run.errors[:5]] == [
        "in/locked: this folder cannot be read: Permission denied",
        "in/gone.png: is a link to nothing",
        "in/pipe.png: is a pipe or a device, not a file",
        "in/self: is a link that leads back to itself",
        "in/self.png: is a link that leads back to itself",
    ]
    assert run.errors[-1].endswith("2 done, 1 skipped (1 .xmp), 5 failed")
    assert "0 done, 3 skipped" in cli("remove", "in", "-o", "out").errors[-1]
    with pytest.raises(InputError, match="locked: this folder cannot be read"):
        list_files(Path("in"))


def test_a_file_that_vanishes_fails_alone(tmp_path, photo):
    for name in "ab":
        save(tmp_path / f"in/{name}.png", photo)
    jobs = plan_jobs([tmp_path / "in"], mark="_x").jobs
    jobs[0][0].source.unlink()
    outcomes = run_jobs(jobs, lambda job: [], lambda job: 0, workers.Workers(1), 1e8)
    assert [bool(outcome.problem) for outcome in outcomes] == [True, False]


def test_memory_is_judged_from_the_header(tmp_path):
    save(tmp_path / "a.png", np.zeros((1000, 1000, 3), np.uint8))
    paths = [tmp_path / "a.png", tmp_path / "gone.png"]
    assert (memory_of(paths, 1e9), memory_of(paths, 4e6)) == (6e6, 1e9)


def test_large_jobs_wait_for_memory_and_small_ones_do_not():
    running, seen, small = [], [], threading.Barrier(4, timeout=10)

    def work(share):
        running.append(share)
        seen.append(list(running))
        small.wait() if share < 0.2 else time.sleep(0.02)
        running.remove(share)
        return share

    shares = [0.4, 0.4, 0.4, 3, 0.6, 0.6, 0.1, 0.1, 0.1, 0.1]
    done = workers.Workers(8).map(work, shares, lambda share: share * workers.MOST_BYTES)
    assert list(done) == shares
    assert all(sum(together) <= 1 or len(together) == 1 for together in seen)
