"""Time dehazing through the API and the command line. Run it by hand on an idle machine.

    .venv/bin/python benchmarks/interfaces.py

Arrays are timed turn about with a plain OpenCV dark channel, so the ratios come from one run.
Peak memory is that of the whole process, and needs Linux.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import unhaze

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))
from motorcycle import foggy_motorcycle

FOGGY = foggy_motorcycle()[0]
RUN_AND_REPORT_MEMORY = """
import atexit, pathlib
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(status.read_text().split("VmHWM:")[1].split()[0]))
import unhaze.__main__
"""


def dark_channel(image: np.ndarray) -> np.ndarray:
    """He, Sun and Tang (2009), with OpenCV's guided filter on a grey guide."""
    patch = np.ones((15, 15), np.uint8)
    darkest = cv2.erode(np.minimum.reduce(cv2.split(image)), patch)
    airlight = np.float32(image.reshape(-1, 3)[darkest.argmax()])
    rough = 1 - np.float32(0.95 / airlight.min()) * darkest
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    transmission = cv2.ximgproc.guidedFilter(grey, rough, 20, 65).clip(0.1, 1)
    return ((image - airlight) / transmission[..., None] + airlight).clip(0, 255).astype(np.uint8)


def views_of(size: tuple[int, int]) -> list[np.ndarray]:
    """The example pair, with grain so that files do not compress better than real ones."""
    grain = np.random.default_rng(0).integers(0, 4, (size[1], size[0], 3), np.uint8)
    return [cv2.add(cv2.resize(view, size), grain) for view in FOGGY]


def seconds(work, *arguments, **options) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def report(label: str, size: tuple[int, int], figures: str) -> None:
    print(f"{label:28}{size[0]}x{size[1]}\t{figures}")


def time_arrays(
    label: str, size: tuple[int, int], convert=np.asarray, *, eyes=2, **options
) -> None:
    plain = views_of(size)[:eyes]
    views = [convert(view) for view in plain]
    dehaze = unhaze.dehaze_pair if eyes == 2 else unhaze.dehaze
    rounds = [
        (seconds(dehaze, *views, **options), sum(seconds(dark_channel, view) for view in plain))
        for _ in range(8 if size[0] * size[1] < 1e7 else 3)
    ]
    ours, theirs = np.array(rounds[1:]).T
    report(label, size, f"{np.median(ours) * 1e3:7.1f} ms {np.median(theirs / ours):6.2f}x")


def time_command(
    label: str, size: tuple[int, int], suffix: str, *, eyes=1, count=1, deep=False, runs=2
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for eye, view in zip("LR"[:eyes], views_of(size), strict=False):
            Path(folder, eye).mkdir()
            encoded = cv2.imencode(
                suffix, view[..., ::-1] * np.uint16(257) if deep else view[..., ::-1]
            )[1]
            for number in range(count):
                Path(folder, eye, f"{number}{suffix}").write_bytes(encoded)
        arguments = ["remove", "L"] + ["--right", "R"] * (eyes - 1)
        # Each run has its own output, as finished results would be skipped.
        times = [run_command([*arguments, "-o", f"out{run}"], folder) for run in range(runs)]
        report(label, size, times[-1])


def run_command(arguments: list[str], folder: str) -> str:
    """Its time and peak memory."""
    start = time.perf_counter()
    command = [sys.executable, "-c", RUN_AND_REPORT_MEMORY, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return f"{time.perf_counter() - start:7.2f} s  {int(done.stdout.split()[-1]) / 1e3:6.0f} MB"


if __name__ == "__main__":
    for pair_size in ((881, 400), (1280, 720), (2048, 1024), (3840, 2160)):
        time_arrays("pair", pair_size)
    time_arrays("pair, 16-bit", (2048, 1024), lambda view: view * np.uint16(257))
    time_arrays("pair, float32", (2048, 1024), lambda view: view / np.float32(255))
    time_arrays("pair, grey", (2048, 1024), lambda view: view[..., 1].copy())
    time_arrays("photo", (3000, 4000), eyes=1)
    time_arrays("photo", (8660, 5774), eyes=1)
    time_arrays("photo, luminance only", (3000, 4000), eyes=1, luminance_only=True)
    time_arrays("pair, bidnet", (881, 400), method="bidnet")
    time_command("command, PNG pair", (881, 400), ".png", eyes=2)
    time_command("command, 200 PNG pairs", (881, 400), ".png", eyes=2, count=200)
    for files in (1000, 10_000):
        time_command(f"command, {files} JPEGs", (160, 120), ".jpg", count=files, runs=1)
    time_command("command, JPEG", (4000, 3000), ".jpg")
    time_command("command, JPEG", (8660, 5774), ".jpg")
    time_command("command, 16-bit TIFF", (8660, 5774), ".tif", deep=True)
