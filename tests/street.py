"""A made-up stereo scene whose disparity is known exactly in both views, and files that hold it."""

import json
from pathlib import Path

import cv2
import numpy as np

from unhaze import Rig

HEIGHT, WIDTH, SKYLINE = 120, 240, 30
RIG = Rig(300.0, 0.5, (119.5, 59.5))
WALL_PX, BOX_PX = 4, 20


def street(seed=0):
    """Views and disparities, left then right: blank sky, a wall, a box, and ground that nears."""
    rng = np.random.default_rng(seed)

    def texture(colour):
        grain = cv2.GaussianBlur(rng.normal(0, 70, (HEIGHT, 2 * WIDTH)), (0, 0), 1.2)
        return (np.array(colour) + grain[..., None]).clip(0, 255).astype(np.uint8)

    rows, columns = np.indices((HEIGHT, WIDTH))
    behind = np.where(rows < SKYLINE, 0, np.maximum(WALL_PX, (rows - 60) // 4))
    backdrop, box = texture((90, 110, 70)), texture((150, 60, 50))
    backdrop[:SKYLINE] = (170, 200, 245)
    views, disparities = [], []
    for eye in (0, 1):
        on_box = (abs(rows - 70) < 25) & (abs(columns + eye * BOX_PX - 130) < 30)
        disparity = np.where(on_box, BOX_PX, behind)
        place = rows, columns + eye * disparity
        views.append(np.where(on_box[..., None], box[place], backdrop[place]))
        disparities.append(disparity.astype(np.float32))
    return views, disparities


def true_transmission(disparity_px, beta, rig=RIG):
    """Equations 11 and 12 of BidNet, written apart from the product."""
    rows, columns = np.indices(disparity_px.shape)
    x, y = columns - rig.centre_px[0], rows - rig.centre_px[1]
    with np.errstate(divide="ignore"):
        depth = rig.baseline_m * rig.focal_px / (disparity_px + rig.offset_px)
    return np.exp(-beta * depth * np.sqrt(rig.focal_px**2 + x**2 + y**2) / rig.focal_px)


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)


def pfm(values, scale="-1.0"):
    order = "<f4" if scale.startswith("-") else ">f4"
    header = f"Pf\n{values.shape[1]} {values.shape[0]}\n{scale}\n"
    return header.encode() + values[::-1].astype(order).tobytes()


CITYSCAPES = json.dumps(
    {"extrinsic": {"baseline": 0.5}, "intrinsic": {"fx": 300, "fy": 300, "u0": 119.5, "v0": 59.5}},
    indent=2,
)
KITTI_2012 = """P0: 300 0 119.5 0 0 300 59.5 0 0 0 1 0
P1: 300 0 119.5 -160 0 300 59.5 0 0 0 1 0
P2: 300 0 119.5 20 0 300 59.5 0 0 0 1 0
P3: 300 0 119.5 -130 0 300 59.5 0 0 0 1 0
"""
KITTI_2015 = "calib_time: 09-Jan-2012 13:57:47\nS_rect_02: 2.4e+02 1.2e+02\n" + KITTI_2012.replace(
    "P", "P_rect_0"
)
DRIVING_STEREO = """S_rect_101: 240 120
P_rect_101: 300 0 119.5 0 0 300 59.5 0 0 0 1 0
T_103: -0.5 0 0
P_rect_103: 300 0 119.5 -300 0 300 59.5 0 0 0 1 0
"""
MIDDLEBURY = """cam0=[300 0 119.5; 0 300 59.5; 0 0 1]
cam1=[300 0 119.5; 0 300 59.5; 0 0 1]
doffs=0
baseline=500
width=240
height=120
"""
