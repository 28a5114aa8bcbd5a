"""Time `bench`, a cluster and both pages, each at two sizes. Run it on an idle Linux machine.

.venv/bin/python benchmarks/batches.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
from distributed import LocalCluster
from interfaces import report, run_command, seconds, views_of
from playwright.sync_api import Page, sync_playwright

from unhaze.datasets.films.candidates import PREVIEWS, Candidate, preview_path, write_candidates


def fill(folder: Path, pixels, count: int, suffix: str = ".png") -> None:
    folder.mkdir(parents=True)
    encoded = cv2.imencode(suffix, pixels[..., ::-1])[1]
    for number in range(count):
        (folder / f"{number}{suffix}").write_bytes(encoded)


def time_bench(folder: Path, count: int, size=(550, 413)) -> None:
    for name, view in zip(("hazy", "clear"), views_of(size), strict=True):
        fill(folder / "set" / name, view, count)
    # Equal pictures would share one cached score.
    for number in range(count):
        path = str(folder / f"set/hazy/{number}.png")
        cv2.imwrite(path, cv2.putText(cv2.imread(path), str(number), (9, 30), 0, 1, (0, 0, 0)))
    for label in ("", ", again"):
        report(f"bench, {count} cases{label}", size, run_command(["bench", "set"], folder))


def time_cluster(folder: Path, count: int = 100, size=(881, 400)) -> None:
    for eye, view in zip("LR", views_of(size), strict=True):
        fill(folder / eye, view, count)
    remove = ["remove", "L", "--right", "R", "-o"]
    report(f"{count} pairs, threads", size, run_command([*remove, "out"], folder))
    with LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        runs = [
            run_command([*remove, out, "--cluster", cluster.scheduler_address], folder)
            for out in ("first", "second")
        ]
    report(f"{count} pairs, two workers", size, runs[-1])


@contextmanager
def serving(*arguments: object) -> Iterator[str]:
    command = [sys.executable, "-m", "unhaze", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.kill()


def time_page(page: Page, label: str, size, url: str, path: str, body: dict) -> None:
    """Loading the page, and then one change that is made on it."""

    def load() -> None:
        page.goto(url)
        page.wait_for_load_state("networkidle")

    def change() -> None:
        options = {"method": "POST", "headers": {"Content-Type": "application/json"}}
        assert page.evaluate(
            "([path, options]) => fetch(path, options).then(reply => reply.ok)",
            [path, options | {"body": json.dumps(body)}],
        )

    report(label, size, f"load {seconds(load):.2f} s, change {seconds(change):.2f} s")


def time_view(folder: Path, page: Page, size: tuple[int, int]) -> None:
    fill(folder / "in", views_of(size)[0], 1, ".jpg")
    with serving("view", folder / "in/0.jpg") as url:
        time_page(page, "view", size, url, "/dehaze", {"method": "auto", "strength": 0.5})


def time_review(folder: Path, page: Page, count: int, size=(640, 360)) -> None:
    ids = [f"{'0' * 12}/{number:06d}" for number in range(count)]
    write_candidates(folder, (Candidate(name, "a.mkv", name, [0, 9], 0, []) for name in ids))
    fill(folder / "review" / ("0" * 12), views_of(size)[0], 1, ".jpg")
    for name in ids:
        for kind in PREVIEWS:
            os.link(folder / "review" / ("0" * 12) / "0.jpg", preview_path(folder, name, kind))
    with serving("dataset", "review", folder) as url:
        time_page(
            page, f"review, {count} frames", size, url, "/decision", {"id": ids[0], "keep": True}
        )


def in_a_new_folder(work, *arguments) -> None:
    with tempfile.TemporaryDirectory() as folder:
        work(Path(folder), *arguments)


if __name__ == "__main__":
    for cases in (20, 200):
        in_a_new_folder(time_bench, cases)
    in_a_new_folder(time_cluster)
    with sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        tab = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=quiet
        ).new_page()
        for photo_size in ((1920, 1080), (8660, 5774)):
            in_a_new_folder(time_view, tab, photo_size)
        for frames in (1000, 10_000):
            in_a_new_folder(time_review, tab, frames)
