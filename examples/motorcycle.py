"""Fog a stereo pair, dehaze it with `unhaze remove`, and save a before/after picture.

The pair is Motorcycle from the Middlebury 2014 stereo data set (Scharstein, Hirschmüller,
Kitajima, Krathwohl, Nešić, Wang and Westling), as scikit-image carries it.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.data import stereo_motorcycle

from unhaze.fog.render import ray_distance_m, render, transmission_through
from unhaze.geometry.matching import match_pair

# The calibration that scikit-image documents for this size.
FOCAL_PX, BASELINE_M, DISPARITY_OFFSET_PX = 994.978, 0.193, 31.086
DENSITY_PER_M, AIRLIGHT = 0.28, 0.85


def foggy_motorcycle() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The foggy views, the clear views and their transmission, each with left and right first."""
    left, right, _ = stereo_motorcycle()
    pair = match_pair(left, right)
    assert pair is not None
    rows, columns = np.indices(left.shape[:2])
    off_axis_px = np.hypot(rows - rows.mean(), columns - columns.mean())
    distance_m = ray_distance_m(
        pair.dense_px() + DISPARITY_OFFSET_PX,
        off_axis_px,
        focal_px=FOCAL_PX,
        baseline_m=BASELINE_M,
    )
    transmission = transmission_through(DENSITY_PER_M * distance_m)
    foggy = render(pair.views / 255, transmission[..., None], AIRLIGHT)
    return (foggy * 255).round().astype(np.uint8), pair.views, transmission


def main(folder: Path) -> None:
    foggy, clear, _ = foggy_motorcycle()
    (folder / "foggy").mkdir(parents=True, exist_ok=True)
    left, right = folder / "foggy/left.png", folder / "foggy/right.png"
    for path, view in zip((left, right), foggy, strict=True):
        Image.fromarray(view).save(path)

    arguments = ["remove", str(left), "--right", str(right), "-o", str(folder)]
    print("unhaze", *arguments, flush=True)
    subprocess.run([sys.executable, "-m", "unhaze", *arguments], check=True)

    dehazed = np.stack([Image.open(folder / eye / f"{eye}.png") for eye in ("left", "right")])
    for name, views in (("foggy", foggy), ("dehazed", dehazed)):
        print(f"{name}: {-10 * np.log10(np.mean((views / 255 - clear / 255) ** 2)):.1f} dB PSNR")
    picture = folder / "before-after.jpg"
    Image.fromarray(np.vstack([np.hstack(foggy), np.hstack(dehazed)])).save(picture, quality=85)
    print(f"Before and after: {picture.resolve()}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "out"))
