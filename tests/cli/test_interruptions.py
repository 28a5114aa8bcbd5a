"""Each long command, killed at a point drawn from a seed, and run onto a full disk."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
from film import Take, made_up_still, write_film
from helpers import contents, save

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL and file limits")

COMMANDS = {
    "remove": "remove in/left --right in/right --save transmission",
    "video": "remove in/film.mkv",
    "add": "add in/left --right in/right",
    "stereo": "dataset stereo in",
    "movies": "dataset movies in/film.mkv --keep-indoor",
    "bench": "bench in/set",
    "train": "train in/set --model aodnet --steps 3 --batch-pairs 1",
}
# These hold times.
UNREPEATABLE = ".sqlite", ".html", ".md", ".tex", ".csv", "results.json", "curves.png", "checkpoint"
# Dies as a finished file is about to get its name, which is when the most is at stake.
KILLED = """
import itertools, os, sys
count = itertools.count(1)
def hook(event, arguments):
    if event == "os.rename" and str(arguments[0]).endswith(".part") and next(count) == {}:
        os.kill(os.getpid(), 9)
sys.addaudithook(hook)
"""
DISK_FULL = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))"


def repeatable(folder):
    files = contents(folder)
    return {name: data for name, data in files.items() if not any(map(name.count, UNREPEATABLE))}


@pytest.mark.parametrize("name", COMMANDS)
def test_nothing_is_harmed_and_a_rerun_finishes(cli, name):
    for number in range(3):
        left, right = made_up_still(number, 220, 120)
        for folder, view in (("left", left), ("right", right), ("set/clear", left)):
            save(f"in/{folder}/{number}.png", view)
        save(f"in/set/hazy/{number}.png", left // 2 + 100)
    write_film("in/film.mkv", [Take(made_up_still(0))])
    inputs, command = contents("in"), COMMANDS[name].split()
    assert cli(*command, "-o", "whole").code == 0
    whole = repeatable("whole")
    renames = sum(not file.startswith(".") for file in contents("whole"))

    for folder, trouble in (
        ("killed", KILLED.format(random.Random(name).randint(1, renames))),
        ("full", DISK_FULL),
    ):
        script = f"{trouble}\nimport unhaze.__main__"
        done = subprocess.run(
            [sys.executable, "-B", "-c", script, *command, "-o", folder],
            capture_output=True,
            text=True,
        )
        assert done.returncode == {"killed": -9, "full": 1}[folder]
        assert "Traceback" not in done.stderr
        assert contents("in") == inputs
        for file, data in repeatable(folder).items():
            assert Path(file).name.startswith(".") or ".progress" in file or data == whole[file]
        assert cli(*command, "-o", folder).code == 0
        assert repeatable(folder) == whole
        assert contents(folder).keys() == contents("whole").keys()
