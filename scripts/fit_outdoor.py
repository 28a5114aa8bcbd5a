"""Fit the outdoor classifier's head, write it into the package, and score it.

    .venv/bin/python scripts/fit_outdoor.py FIT_FOLDER TEST_FOLDER

Each folder holds `outdoor/` and `other/`.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from unhaze.core.images import to_rgb8
from unhaze.core.shipped import shipped_file
from unhaze.datasets.films.outdoor import REPOSITORY, Dino
from unhaze.io.folders import list_pictures
from unhaze.io.images import read_picture

WEIGHT_DECAY = 30.0


def labelled_features(dino: Dino, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Features, with a last column of ones; and whether each picture is outdoor."""
    names = list_pictures(folder)
    rows = [[*dino.features(to_rgb8(read_picture(folder / name).pixels)), 1] for name in names]
    return np.array(rows), np.array([name.parts[0] == "outdoor" for name in names])


def logistic_regression(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """By Newton's method, with the two classes weighted equally."""
    shares = np.where(labels, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))
    head, decay = np.zeros(features.shape[1]), WEIGHT_DECAY * np.eye(features.shape[1])
    for _ in range(15):
        chances = 1 / (1 + np.exp(-features @ head))
        slope = features.T @ (shares * (chances - labels)) + decay @ head
        head -= np.linalg.solve(
            (features.T * shares * chances * (1 - chances)) @ features + decay, slope
        )
    return head.astype(np.float32)


if __name__ == "__main__":
    network = Dino()
    fitted = logistic_regression(*labelled_features(network, Path(sys.argv[1])))
    tensors, about = {"weight": fitted[:-1], "bias": fitted[-1:]}, {"features": REPOSITORY}
    save_file(tensors, shipped_file("outdoor", ".safetensors"), about)
    test_features, truth = labelled_features(network, Path(sys.argv[2]))
    right = (test_features @ fitted > 0) == truth
    for label, chosen in (("outdoor", truth), ("other", ~truth)):
        print(f"{label}: {right[chosen].sum()} of {chosen.sum()} right")
