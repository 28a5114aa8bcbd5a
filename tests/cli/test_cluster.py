"""On a real cluster of two worker processes, whose current folder is not the command's."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import pytest
from distributed import LocalCluster
from film import Take, made_up_still, write_film
from helpers import contents, files_in, save

from unhaze import UnhazeError
from unhaze.batch.workers import Workers

COMMANDS = {
    "remove": "remove in/left --right in/right",
    "video": "remove film.mkv",
    "stereo": "dataset stereo in",
    "movies": "dataset movies film.mkv --keep-indoor",
}


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # Dask sets OMP_NUM_THREADS in this process too, which later tests would inherit.
    with (
        patch.dict(os.environ),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as running,
    ):
        yield running


@pytest.fixture
def inputs(cli):
    for number in range(8):
        for eye, view in zip(("left", "right"), made_up_still(number, 220, 120), strict=True):
            save(f"in/{eye}/{number}.png", view // 2 + 100)
    write_film("film.mkv", [Take(made_up_still(0))])


@pytest.mark.parametrize("name", COMMANDS)
def test_the_same_bytes_as_a_serial_run(cli, cluster, inputs, name):
    command = COMMANDS[name].split()
    assert cli(*command, "-o", "serial", "--jobs", 1).code == 0
    assert cli(*command, "-o", "spread", "--cluster", cluster.scheduler_address).code == 0
    assert contents("spread") == contents("serial") != {}


def test_bench_gives_the_same_scores(cli, cluster, inputs):
    cli("dataset", "stereo", "in", "-o", "set", "--beta", 0.02)
    cli("remove", "set/leftImg8bit_foggy", "set/rightImg8bit_foggy", "-o", "mine")
    Path("scheduler.json").write_text(json.dumps({"address": cluster.scheduler_address}))
    summaries = []
    for place in (["--jobs", 1], ["--jobs", 3], ["--cluster", "scheduler.json"]):
        assert cli("bench", "set", "--method", "auto", "--method", "mine=mine", *place).code == 0
        results = json.loads(Path("report/results.json").read_text())
        summaries.append([line | {"seconds": 0} for line in results["summary"]])
    assert summaries[0] == summaries[1] == summaries[2]
    assert "cluster" in results["device"]


@pytest.mark.parametrize("name", ["remove", "stereo"])
def test_a_worker_killed_halfway_loses_nothing(cli, cluster, inputs, name):
    command = COMMANDS[name].split()
    cli(*command, "-o", "serial", "--jobs", 1)
    cluster.wait_for_workers(2)
    arguments = [*command, "-o", "spread", "--cluster", cluster.scheduler_address]
    with subprocess.Popen([sys.executable, "-m", "unhaze", *arguments]) as run:
        while run.poll() is None and not any(Path("spread").rglob("1*.png")):
            time.sleep(0.002)
        os.kill(next(iter(cluster.workers.values())).pid, getattr(signal, "SIGKILL", 15))
        was_running = run.poll() is None
    assert (was_running, run.returncode) == (True, 0)
    assert contents("spread") == contents("serial")


def test_what_is_wrong_is_named(cli, cluster, inputs, monkeypatch):
    with cluster.get_client() as client, pytest.raises(UnhazeError, match="does not share"):
        list(Workers(1, client.get_executor(), Path("unseen").absolute()).map(abs, [1]))
    Path("scheduler.json").write_text("{}")
    assert "no Dask scheduler" in cli("remove", "in", "--cluster", "scheduler.json").errors[0]
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "[cluster]" in cli("remove", "in", "--cluster", cluster.scheduler_address).errors[0]
    assert not any("dehazed" in name for name in files_in("."))
