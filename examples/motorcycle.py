"""Fog a stereo pair, dehaze it with `unhaze remove`, and save a before/after picture.

The pair is Motorcycle from the Middlebury 2014 stereo data set (Scharstein, Hirschmüller,
Kitajima, Krathwohl, Nešić, Wang and Westling), as scikit-image carries it.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.data import stereo_motorcycle

import unhaze

# The calibration that scikit-image documents for this size.
RIG = unhaze.Rig(994.978, 0.193, (311.193, 254.877), offset_px=31.086)
DENSITY_PER_M, AIRLIGHT = 0.28, 0.85


def foggy_motorcycle() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The foggy views, the clear views and their transmission, each with left and right first."""
    left, right, disparity_px = stereo_motorcycle()
    fogs = unhaze.add_fog(
        left, right, disparity_px=disparity_px, rig=RIG, beta=DENSITY_PER_M, airlight=AIRLIGHT
    )
    foggy, transmission = [fog.image for fog in fogs], [fog.transmission for fog in fogs]
    return np.stack(foggy), np.stack([left, right]), np.stack(transmission)


def main(folder: Path) -> None:
    foggy, clear, _ = foggy_motorcycle()
    for kind, views in (("foggy", foggy), ("clear", clear)):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for eye, view in zip(("left", "right"), views, strict=True):
            Image.fromarray(view).save(folder / kind / f"{eye}.png")

    left, right = folder / "foggy/left.png", folder / "foggy/right.png"
    arguments = ["remove", str(left), "--right", str(right), "-o", str(folder), "--overwrite"]
    print("unhaze", *arguments, flush=True)
    subprocess.run([sys.executable, "-m", "unhaze", *arguments], check=True)

    dehazed = np.stack([Image.open(folder / eye / f"{eye}.png") for eye in ("left", "right")])
    for name, views in (("foggy", foggy), ("dehazed", dehazed)):
        print(f"{name}: {-10 * np.log10(np.mean((views / 255 - clear / 255) ** 2)):.1f} dB PSNR")
    picture = folder / "before-after.jpg"
    Image.fromarray(np.vstack([np.hstack(foggy), np.hstack(dehazed)])).save(picture, quality=85)
    print(f"Before and after: {picture.resolve()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="out", help="where to write")
    main(parser.parse_args().folder)
