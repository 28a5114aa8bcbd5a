"""A picture of a run's progress."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from unhaze.io.atomic import atomic_write
from unhaze.training.loop import Point


def plot_curves(points: Sequence[Point], path: Path) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    steps = [point.step for point in points]
    for place, (name, title) in enumerate(
        {"loss": "Training loss", "held_out_psnr": "Held-out PSNR (dB)"}.items(), 1
    ):
        axes = figure.add_subplot(1, 2, place, title=title, xlabel="step")
        axes.plot(steps, [getattr(point, name) for point in points], marker=".")
        axes.grid(alpha=0.3)
    with atomic_write(path) as temporary:
        figure.savefig(temporary, format="png")
