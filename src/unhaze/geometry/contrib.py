"""The part of OpenCV that only its contrib wheels have."""

from typing import Any

import cv2

from unhaze.core.errors import UnhazeError


def ximgproc() -> Any:
    """All OpenCV wheels install as `cv2`, so a later one can take this away."""
    if not hasattr(getattr(cv2, "ximgproc", None), "createSuperpixelSLIC"):
        raise UnhazeError(
            "another OpenCV package has replaced the one that fog needs; run:"
            " pip install --force-reinstall --no-deps opencv-contrib-python-headless"
        )
    return cv2.ximgproc
