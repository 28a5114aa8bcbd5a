"""Does haze drawn from stereo depth teach a network more than haze from crude single-image depth?

    python benchmarks/transfer.py CLEAR_PAIRS TEST_SET... -o FOLDER

Both sets have the same backgrounds, densities, airlights and blur. Only the depth differs.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import unhaze
from unhaze.benchmark.data import find_sets
from unhaze.benchmark.metrics import psnr, ssim
from unhaze.benchmark.protocol import ScoringProtocol, read_rgb8
from unhaze.fog.options import LSFD_BETAS, Relative, Weather, draw
from unhaze.fog.relative import relative_scene
from unhaze.geometry.flow import reduced_flow
from unhaze.geometry.invented import invent_nearness
from unhaze.geometry.scaling import reduced
from unhaze.geometry.scene_depth import depth_from_flow
from unhaze.io.folders import find_pairs, list_pictures
from unhaze.training.recipe import Recipe, RunFolder

DEPTHS, DENSITIES, WIDTH_PX = ("stereo", "crude"), 2, 384
RECIPE = Recipe("griddehazenet", "scratch", 400, 4, "adam", 0.002, crop_px=96)


def build_sets(pairs: Path, folder: Path) -> None:
    for number, names in enumerate(find_pairs(list_pictures(pairs))):
        eyes = [read_rgb8(pairs / name) for name in names]
        scale = min(1, WIDTH_PX / eyes[0].shape[1])
        flow = reduced_flow(eyes := [reduced(eye, scale) for eye in eyes])
        if flow is None or not flow.has_relief:
            continue
        stereo = depth_from_flow(eyes, flow)
        crude = replace(stereo, nearness=[invent_nearness(eyes[0], np.random.default_rng(number))])
        law = Relative(blur_px=Relative.blur_px * eyes[0].shape[1] / 1920)
        for depth, survey in zip(DEPTHS, (stereo, crude), strict=True):
            scene = relative_scene(eyes[:1], replace(survey, nearness=survey.nearness[:1]), law)
            pictures = {f"clear/{number}": eyes[0]}
            for density in range(DENSITIES):
                weather = Weather(beta=draw(LSFD_BETAS, number, density))
                pictures[f"hazy/{number}_{density}"] = scene.fog(weather)[0].image
            for name, pixels in pictures.items():
                path = folder / depth / f"{name}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(path, compress_level=1)


def trained(folder: Path, depth: str, seed: int, steps: int) -> str:
    run = RunFolder(folder / f"{depth}-{seed}")
    replace(RECIPE, seed=seed, steps=steps).save(run.recipe)
    command = [sys.executable, "-m", "unhaze", "train", folder / depth, "-o", run.folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return f"{RECIPE.network}={run.weights}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", type=Path)
    parser.add_argument("tests", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=RECIPE.steps)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    tests = find_sets(arguments.tests, None, print)
    if not (arguments.output / "stereo-0").exists():
        build_sets(arguments.pairs, arguments.output)
    methods = {"input": ["input"]}
    for depth in DEPTHS:
        seeds = range(arguments.seeds)
        methods[depth] = [trained(arguments.output, depth, seed, arguments.steps) for seed in seeds]
    for data in tests:
        cases = [ScoringProtocol().read(case) for case in data.cases]
        for label, runs in methods.items():
            means = []
            for method in runs:
                results = ((unhaze.dehaze(c.hazy[0], method).image, c.clear[0]) for c in cases)
                means.append(np.mean([(psnr(*both), ssim(*both)) for both in results], 0))
            each = ", ".join(f"{mean[0]:.2f}" for mean in means)
            print(
                "{} {}: {:.2f} dB, SSIM {:.3f}".format(data.name, label, *np.mean(means, 0)), each
            )


if __name__ == "__main__":
    main()
