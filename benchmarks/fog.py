"""Time adding fog and building a set. Run it by hand on an idle Linux machine.

.venv/bin/python benchmarks/fog.py
"""

import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np
from interfaces import report, run_command, seconds
from skimage.data import stereo_motorcycle

import unhaze


def scene_of(size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    left, right, disparity = stereo_motorcycle()
    grain = np.random.default_rng(0).integers(0, 4, (size[1], size[0], 3), np.uint8)
    left, right = (cv2.add(cv2.resize(view, size), grain) for view in (left, right))
    scaled = cv2.resize(disparity, size, interpolation=cv2.INTER_NEAREST) * size[0] / 741
    return left, right, scaled


def time_arrays(size: tuple[int, int]) -> None:
    left, right, disparity = scene_of(size)
    for label, views, options in (
        ("pair with disparity", (left, right), {"disparity_px": disparity}),
        ("bare pair", (left, right), {}),
        ("photo with depth", (left,), {"depth_m": 1000 / disparity.clip(1, 1000)}),
    ):
        elapsed = min(seconds(unhaze.add_fog, *views, **options) for _ in range(2))
        report(label, size, f"{elapsed:7.2f} s")


def time_commands(size: tuple[int, int], count: int) -> None:
    left, right, disparity = scene_of(size)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").mkdir()
        for number in range(count):
            cv2.imwrite(f"{folder}/in/{number}_L.png", left[..., ::-1])
            cv2.imwrite(f"{folder}/in/{number}_R.png", right[..., ::-1])
            np.save(f"{folder}/in/{number}_disp.npy", disparity)
        add = "add in/0_L.png --right in/0_R.png --disparity in/0_disp.npy -o out"
        for label, command in (("add", add), (f"dataset of {count}", "dataset stereo in -o out")):
            report(label, size, run_command(command.split(), folder))
            shutil.rmtree(Path(folder, "out"))


if __name__ == "__main__":
    for frame_size in ((881, 400), (2048, 1024), (4000, 3000)):
        time_arrays(frame_size)
    time_commands((2048, 1024), 1)
    time_commands((2048, 1024), 20)
    time_commands((8660, 5774), 1)
