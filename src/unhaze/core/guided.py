"""The guided filter of He, Sun and Tang (2013).

`cv2.ximgproc.guidedFilter` would give other pixels: it aliases when it shrinks, which would change
the fog of built sets.
"""

import cv2
import numpy as np

# A window is fitted on about this many samples from its centre to its edge.
_SAMPLES_A_RADIUS = 5


class GuidedFilter:
    """Makes a map locally linear in the colour of `guide`, which is H x W x 3 uint8.

    Wide windows are fitted at a reduced size, as in He and Sun's fast guided filter (2015).
    `epsilon` is a variance of colours in [0, 1].
    """

    def __init__(self, guide: np.ndarray, radius_px: float, epsilon: float) -> None:
        self._guide = guide
        step = max(1, int(radius_px / _SAMPLES_A_RADIUS))
        self._size = tuple(-(-side // step) for side in guide.shape[1::-1])
        self._window = (2 * round(radius_px / step) + 1,) * 2
        self._colours = cv2.split(self._shrink(guide).astype(np.float32) / 255)
        self._means = [self._mean(plane) for plane in self._colours]
        rr, rg, rb, gg, gb, bb = (
            self._mean(self._colours[i] * self._colours[j])
            - self._means[i] * self._means[j]
            + epsilon * (i == j)
            for i in range(3)
            for j in range(i, 3)
        )
        red = gg * bb - gb * gb, gb * rb - rg * bb, rg * gb - gg * rb
        green = red[1], rr * bb - rb * rb, rb * rg - rr * gb
        blue = red[2], green[2], rr * gg - rg * rg
        self._inverse = np.array([red, green, blue]) / (rr * red[0] + rg * red[1] + rb * red[2])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """H x W float32 in, and out."""
        small = self._shrink(values)
        mean = self._mean(small)
        covariance = [
            self._mean(colour * small) - colour_mean * mean
            for colour, colour_mean in zip(self._colours, self._means, strict=True)
        ]
        slopes = np.einsum("ijyx,jyx->iyx", self._inverse, covariance)
        filtered = self._spread(mean - np.einsum("iyx,iyx->yx", slopes, self._means))
        for channel, slope in enumerate(slopes):
            filtered += self._spread(slope / 255) * self._guide[..., channel]
        return filtered

    def _shrink(self, planes: np.ndarray) -> np.ndarray:
        return cv2.resize(planes, self._size, interpolation=cv2.INTER_AREA)

    def _mean(self, plane: np.ndarray) -> np.ndarray:
        return cv2.blur(plane, self._window, borderType=cv2.BORDER_REFLECT)

    def _spread(self, coefficient: np.ndarray) -> np.ndarray:
        return cv2.resize(self._mean(coefficient), self._guide.shape[1::-1])
