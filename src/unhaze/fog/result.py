"""What adding fog to an array returns."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Fogged:
    """One foggy view.

    Attributes:
        image: The same shape and dtype as the input.
        transmission: H x W float32 in [0, 1], exactly as it was rendered.
        filled: H x W bool, True where the depth was filled in rather than measured.
        airlight: Red, green and blue in [0, 1]; the same for both views.
        beta: The density, a metre, or for `lsfd` over the scene's whole depth. None if the
            scene's scale is unknown.
        notices: Doubts about the input, a line each.
    """

    image: np.ndarray = field(repr=False)
    transmission: np.ndarray = field(repr=False)
    filled: np.ndarray = field(repr=False)
    airlight: np.ndarray
    beta: float | None
    notices: tuple[str, ...]
