import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from motorcycle import AIRLIGHT, foggy_motorcycle
from playwright.sync_api import sync_playwright

from unhaze.cli.console import NOTICE
from unhaze.cli.main import main

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def scene():
    """The example pair. No shipped weights were trained on it."""
    foggy, clear, transmission = foggy_motorcycle()
    return SimpleNamespace(foggy=foggy, clear=clear, transmission=transmission, airlight=AIRLIGHT)


@pytest.fixture(scope="session")
def photo(scene):
    return scene.foggy[0, ::4, ::4].copy()


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs `unhaze` in an empty folder. An error that would print a traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["unhaze", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, errors = capsys.readouterr()
        lines = [line for line in errors.splitlines() if NOTICE not in line]
        return SimpleNamespace(code=stop.value.code or 0, out=out, errors=lines)

    return run


@pytest.fixture(scope="session")
def samples():
    """Native samples of public data sets, which cannot be kept in this repository."""
    if "UNHAZE_SAMPLES" not in os.environ:
        pytest.skip("set UNHAZE_SAMPLES to a folder of samples; see docs/architecture.md")
    return Path(os.environ["UNHAZE_SAMPLES"]).resolve()


@pytest.fixture
def page():
    """A tab in Chromium. A script error, a warning or a dialog fails the test."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    quiet, troubles = ["--disable-background-networking", "--disable-component-update"], []
    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium, args=quiet).new_page()
        for event in ("pageerror", "dialog", "console"):
            tab.on(event, lambda trouble: troubles.append(trouble))
        yield tab
    assert troubles == []
