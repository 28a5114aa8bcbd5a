"""Making 3D test films out of stereo stills."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

SHOT_FRAMES, FADE_FRAMES = 30, 10
TAGS = {"sbs": ("left_right", "right_left"), "tb": ("top_bottom", "bottom_top")}


def made_up_still(seed, width=440, height=240):
    """A pair whose ground nears from -3 to 6 pixels, with a box at 9 in the middle."""
    rng = np.random.default_rng(seed)

    def noise(cells, channels):
        coarse = rng.normal(size=(cells, 2 * cells, channels)).astype(np.float32)
        return np.atleast_3d(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))

    right = 90 + 35 * noise(4, 3) + 25 * noise(15, 1) + 25 * noise(100, 1)
    rows, columns = np.indices((height, width), np.float32)
    on_box = (abs(rows / height - 0.5) < 0.17) & (abs(columns / width - 0.5) < 0.15)
    disparity = np.where(on_box, 9, 9 * rows / height - 3)
    left = cv2.remap(right, columns - disparity, rows, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
    return [view.clip(0, 255).astype(np.uint8) for view in (left, right)]


SPOILERS = {
    "dark": lambda pair: [view // 6 for view in pair],
    "blurred": lambda pair: [cv2.GaussianBlur(v, (0, 0), v.shape[1] / 160) for v in pair],
    "textureless": lambda pair: [view // 64 + 120 for view in pair],
    "hazy": lambda pair: [view // 3 + 150 for view in pair],
    "flat": lambda pair: [pair[0], np.roll(pair[0], 4, 1)],
    "badly matched": lambda pair: [pair[0], np.roll(pair[1], len(pair[1]) // 25, 0)],
}


@dataclass
class Take:
    pair: list
    reason: str | None = None
    pan: float = 0.15
    fades_in: bool = False
    fades_out: bool = False

    def frames(self, size):
        """Pairs of `size`, sliding across the still."""
        height, width = self.pair[0].shape[:2]
        zoom = max(size[0] / (0.82 * width), size[1] / height)
        views = [
            cv2.resize(v, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC) for v in self.pair
        ]
        top, spare = (len(views[0]) - size[1]) // 2, views[0].shape[1] - size[0]
        for number in range(SHOT_FRAMES):
            left = round(spare / 2 + self.pan * size[0] * (number / SHOT_FRAMES - 0.5))
            from_black = (
                number if self.fades_in else 99,
                SHOT_FRAMES - 1 - number if self.fades_out else 99,
            )
            gain = min(min(from_black) / FADE_FRAMES, 1)
            yield [
                cv2.convertScaleAbs(v[top : top + size[1], left : left + size[0]], alpha=gain)
                for v in views
            ]


def pack(pair, layout, right_first=False):
    is_across = layout.endswith("sbs")
    if layout.startswith("half"):
        squeeze = {"fx": 0.5, "fy": 1} if is_across else {"fx": 1, "fy": 0.5}
        pair = [cv2.resize(view, None, **squeeze, interpolation=cv2.INTER_AREA) for view in pair]
    return np.concatenate(pair[:: -1 if right_first else 1], int(is_across))


def write_film(
    path, takes, layout="sbs", *, right_first=False, tag=None, size=(320, 160), bars=0, **codec
):
    """`tag` is a Matroska stereo mode, or True for the true one."""
    pairs = (pair for take in takes for pair in take.frames(size))
    boxed = ([np.pad(view, [(bars, bars), (0, 0), (0, 0)]) for view in pair] for pair in pairs)
    tag = TAGS[layout.removeprefix("half-")][right_first] if tag is True else tag
    write_video(path, (pack(pair, layout, right_first) for pair in boxed), tag, **codec)


def write_video(path, frames, tag=None, matrix=None, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 24, {"preset": "veryfast", "crf": "18", **options})
        stream.metadata.update({"stereo_mode": tag} if tag else {})
        for number, pixels in enumerate(frames):
            if number == 0:
                stream.height, stream.width = pixels.shape[:2]
            matrix = matrix or ("ITU709" if len(pixels) >= 720 else "ITU601")
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame = frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range="MPEG")
            frame.pts, frame.time_base = number, Fraction(1, 24)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def screenplay(outdoor, indoor=()):
    """Good shots, some with fades, among bad ones. It takes 24 outdoor stills."""
    takes = [Take(pair, pan=0.2 * (-1) ** number) for number, pair in enumerate(outdoor[:18])]
    takes[0].fades_in = takes[8].fades_out = takes[9].fades_in = takes[-1].fades_out = True
    spoiled = zip(SPOILERS.items(), outdoor[18:24], strict=True)
    bad = [Take(spoil(pair), reason) for (reason, spoil), pair in spoiled]
    bad += [Take(pair, "indoor") for pair in indoor]
    for place, take in zip((17, 16, 14, 13, 12, 11, 6, 5, 3, 2), bad, strict=False):
        takes.insert(place, take)
    return takes
