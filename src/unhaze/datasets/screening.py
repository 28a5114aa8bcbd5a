"""Why a pair would make bad ground truth. Views are RGB uint8, at the size of their flow."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from unhaze.geometry.flow import Flow
from unhaze.geometry.scaling import reduced
from unhaze.geometry.scene_depth import flow_sky

DARK_HIGHLIGHTS, DARK_MEDIAN = 60, 15
LEAST_TEXTURED_SHARE = 0.12
LEAST_SHARPNESS = 1.4
PALE_DARK_CHANNEL, PALE_BLACK = 0.27, 0.12
# The limits of Ranftl, Lasinger et al. (2020) for 3D films.
MOST_MISS_PX, LEAST_RETURNING_SHARE, MOST_ROW_ERROR_SHARE = 2.0, 0.7, 0.1


def faults_of(flow: Flow, is_outdoor: Callable[[np.ndarray], bool]) -> Iterator[str]:
    """A dark or blank picture would fail the later tests too, so it gets only its own reason."""
    image = flow.views[0]
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    median, highlights = np.percentile(grey, [50, 95])
    if median < DARK_MEDIAN or highlights < DARK_HIGHLIGHTS:
        yield "dark"
        return
    if textured_share(grey) < LEAST_TEXTURED_SHARE:
        yield "textureless"
        return
    sky = flow_sky(flow)
    if sharpness(grey) < LEAST_SHARPNESS:
        yield "blurred"
    elif looks_hazy(image, sky):
        yield "hazy"
    if not is_outdoor(image):
        yield "indoor"
    if is_badly_matched(flow, sky):
        yield "badly matched"
    elif not flow.has_relief:
        yield "flat"


def textured_share(grey: np.ndarray) -> float:
    """Judged so small that blur and grain make no difference, and so faint that haze makes none."""
    small = reduced(grey, 80 / max(grey.shape)).astype(np.float32)
    return float((np.abs(small - cv2.blur(small, (5, 5))) > 1.5).mean())


def sharpness(grey: np.ndarray) -> float:
    """How much a further blur would soften the steepest edges, along the worse axis."""
    plane = reduced(grey, 640 / max(grey.shape)).astype(np.float32)
    soft = cv2.GaussianBlur(plane, (0, 0), 1.5)
    steepest = [
        [np.percentile(np.abs(np.diff(each, axis=axis)), 99) + 0.1 for each in (plane, soft)]
        for axis in (0, 1)
    ]
    return float(min(before / after for before, after in steepest))


def looks_hazy(image: np.ndarray, sky: np.ndarray) -> bool:
    """A pale dark channel, and no true blacks."""
    side = max(image.shape) // 25
    dark_channel = cv2.erode(image.min(2), np.ones((side, side), np.uint8))[~sky]
    if dark_channel.size == 0:
        return True
    black, typical = np.percentile(dark_channel, [5, 60]) / 255
    return bool(black > PALE_BLACK and typical > PALE_DARK_CHANNEL)


def is_badly_matched(flow: Flow, sky: np.ndarray) -> bool:
    judged = flow.textured & ~sky
    judged = judged if judged.any() else np.ones_like(sky)
    returns = flow.round_trip_px[judged] < MOST_MISS_PX
    off_row = np.abs(flow.row_error_px[judged][returns]) > MOST_MISS_PX
    return bool(returns.mean() < LEAST_RETURNING_SHARE or off_row.mean() > MOST_ROW_ERROR_SHARE)
