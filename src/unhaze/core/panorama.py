"""Keeping the seam of a 360-degree picture closed.

The picture is dehazed twice: as it is, and turned half way round, with the seam in the middle.
The first result fades into the second towards its edges. One run on a picture with wrapped margins
would be quicker, but the margins change the estimate everywhere.
"""

import numpy as np

_FADES_A_WIDTH = 6


def turned(image: np.ndarray) -> np.ndarray:
    return np.roll(image, image.shape[1] // 2, axis=1)


def joined(straight: np.ndarray, of_turned: np.ndarray) -> np.ndarray:
    """One image or map from the two runs. Their maps may differ in size, if bars were found."""
    (height, width), (other_height, other_width) = straight.shape[:2], of_turned.shape[:2]
    reach = width // _FADES_A_WIDTH
    columns = np.arange(-reach, reach)
    rows = np.arange(height) * other_height // height
    own = straight[:, columns].astype(np.float32)
    other = of_turned[rows[:, None], columns * other_width // width + other_width // 2]
    share = np.cos((columns + 0.5) * np.pi / max(2 * reach, 1), dtype=np.float32) ** 2
    seam = own + (other - own) * share.reshape(-1, *[1] * (straight.ndim - 2))
    result = straight.copy()
    result[:, columns] = seam if straight.dtype.kind == "f" else np.rint(seam)
    return result
