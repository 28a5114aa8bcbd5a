"""Boundary constraint and contextual regularisation.

A clear colour lies inside a cube, which bounds the transmission from below. That bound is then
made flat wherever the picture is.
"""

import cv2
import numpy as np

from unhaze.methods.adapter import Photo, Restored
from unhaze.methods.priors.parts import brightest_patches

DARKEST, BRIGHTEST = 30 / 255, 300 / 255
FIDELITY, SIGMA, EXPONENT = 2.0, 0.5, 0.85
PENALTIES = (2 * 2**0.5) ** np.arange(6)
# The solver wraps around, so the frame is mirrored outwards first.
_MARGIN_PX = 16


def _differences() -> list[np.ndarray]:
    """The eight Kirsch kernels and a Laplacian, each of unit length."""
    kernels = np.zeros((9, 9), np.float32)
    ring = [0, 1, 2, 5, 8, 7, 6, 3]
    for turn in range(8):
        kernels[turn, ring] = np.roll([5, 5, 5, -3, -3, -3, -3, -3], turn)
    kernels[8, ring], kernels[8, 4] = -1, 8
    return [(kernel / np.linalg.norm(kernel)).reshape(3, 3) for kernel in kernels]


def restore(photo: Photo) -> Restored:
    airlight = brightest_patches(photo.rgb8)
    light = airlight[:, None, None]
    gap = light - photo.planes
    reach = np.maximum(gap / np.maximum(light - DARKEST, 1e-3), gap / (light - BRIGHTEST))
    bound = cv2.morphologyEx(reach.max(0).clip(None, 1), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    transmission = np.abs(_regularise(bound, photo.planes)).clip(1e-4, 1) ** EXPONENT
    return photo.unveiled(transmission, airlight)


def _regularise(bound: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Minimise the misfit to `bound` plus weighted absolute differences, by splitting."""
    size = [cv2.getOptimalDFTSize(side + 2 * _MARGIN_PX) for side in bound.shape]
    padding = [
        (_MARGIN_PX, new - old - _MARGIN_PX) for new, old in zip(size, bound.shape, strict=True)
    ]
    target, *colours = (np.pad(plane, padding, "symmetric") for plane in (bound, *planes))
    kernels = _differences()
    # The smoothness term is the mean over the kernels.
    weights = [
        np.exp(sum(cv2.filter2D(plane, -1, kernel) ** 2 for plane in colours) / (-2 * SIGMA))
        / len(kernels)
        for kernel in kernels
    ]
    impulse, autocorrelation = np.zeros((2, *size), np.float32)
    impulse[0, 0] = 1
    for kernel in kernels:
        padded = np.pad(kernel, 1)
        autocorrelation[:5, :5] += cv2.filter2D(padded, -1, kernel, borderType=cv2.BORDER_CONSTANT)
    identity, stiffness = cv2.dft(impulse), cv2.dft(np.roll(autocorrelation, (-2, -2), (0, 1)))

    transmission, (difference, limit) = target, np.empty((2, *size), np.float32)
    for penalty in PENALTIES.tolist():
        # Soft thresholding takes the clipped part from each difference. What is left of the
        # whole differences cancels against the stiffness, so only the change is solved for.
        pull = FIDELITY * (target - transmission)
        for kernel, weight in zip(kernels, weights, strict=True):
            cv2.filter2D(transmission, -1, penalty * kernel, difference)
            np.minimum(difference, weight, out=difference)
            np.maximum(difference, np.negative(weight, out=limit), out=difference)
            pull -= cv2.filter2D(difference, -1, kernel[::-1, ::-1].copy(), limit)
        change = cv2.divSpectrums(cv2.dft(pull), FIDELITY * identity + penalty * stiffness, 0)
        transmission = transmission + cv2.idft(change, flags=cv2.DFT_SCALE)
    return transmission[_MARGIN_PX:, _MARGIN_PX:][: bound.shape[0], : bound.shape[1]]
