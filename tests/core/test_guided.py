import cv2
import numpy as np
import pytest

from unhaze.core.guided import GuidedFilter


def by_the_paper(guide, values, radius, epsilon):
    def mean(planes):
        flat = planes.reshape(*values.shape, -1)
        window = (2 * radius + 1,) * 2
        return cv2.blur(flat, window, borderType=cv2.BORDER_REFLECT).reshape(planes.shape)

    colour = guide / 255
    centre = mean(colour)
    spread = (
        mean(colour[..., None] * colour[..., None, :]) - centre[..., None] * centre[..., None, :]
    )
    shared = mean(colour * values[..., None]) - centre * mean(values)[..., None]
    slopes = np.linalg.solve(spread + epsilon * np.eye(3), shared[..., None])[..., 0]
    return (mean(slopes) * colour).sum(2) + mean(mean(values) - (slopes * centre).sum(2))


@pytest.mark.parametrize(("radius", "tolerance"), [(4, 1e-5), (20, 0.004)])
def test_agrees_with_the_paper(scene, radius, tolerance):
    guide, values = scene.clear[0], scene.transmission[0]
    filtered = GuidedFilter(guide, radius, 0.001)(values.astype(np.float32))
    assert np.abs(filtered - by_the_paper(guide, values, radius, 0.001)).mean() < tolerance
