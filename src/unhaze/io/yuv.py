"""A planar YUV frame as 16-bit RGB, and changes to that RGB written back into the frame.

Only the change goes through the matrix, so untouched pixels, chroma detail and colours outside
RGB's range all survive exactly.
"""

from functools import partial

import av
import numba
import numpy as np

from unhaze.core.parallel import in_bands

# The weights of red and blue in luma, by FFmpeg's AVColorSpace.
LUMA_WEIGHTS = {
    1: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    6: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}
_FULL_RANGE, _WHITE = 2, np.float32(65535)
_kernel = numba.njit(cache=True, nogil=True, fastmath=True)


def bare_copy(frame: av.VideoFrame) -> av.VideoFrame:
    """The same picture and time, with no side data."""
    copy = av.VideoFrame(frame.width, frame.height, frame.format.name)
    copy.pts, copy.time_base = frame.pts, frame.time_base
    for source, target in zip(_planes_of(frame), _planes_of(copy), strict=True):
        width = min(source.shape[1], target.shape[1])
        target[:, :width] = source[:, :width]
    return copy


def _planes_of(frame: av.VideoFrame) -> list[np.ndarray]:
    """Views of its memory, with whatever padding ends each row."""
    dtype = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    return [
        np.frombuffer(plane, dtype).reshape(plane.height, -1)  # type: ignore[call-overload]
        for plane in frame.planes
    ]


class YuvFrame:
    def __init__(self, frame: av.VideoFrame, matrix: int) -> None:
        frame.make_writable()
        bits = frame.format.components[0].bits
        self._planes = _planes_of(frame)
        self._size, self._top = (frame.height, frame.width), np.float32(2**bits - 1)
        chroma = frame.planes[1]
        self._shifts = int(chroma.height < frame.height), int(chroma.width < frame.width)

        red, blue = LUMA_WEIGHTS[matrix]
        luma = np.array([red, 1 - red - blue, blue])
        rows = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
        is_full = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")
        step = 2 ** (bits - 8)
        spans = np.array([self._top] * 3 if is_full else [219 * step, 224 * step, 224 * step])
        to_yuv = spans[:, None] * rows / _WHITE
        self._to_yuv, self._to_rgb = (
            to_yuv.astype(np.float32),
            np.linalg.inv(to_yuv).astype(np.float32),
        )
        self._zeros = np.float32(0 if is_full else 16 * step), np.float32(128 * step)

    def to_rgb(self) -> np.ndarray:
        rgb = np.empty((*self._size, 3), np.uint16)
        arguments = (
            *self._planes,
            *self._shifts,
            self._to_rgb,
            *self._zeros,
            rgb.reshape(len(rgb), -1),
        )
        in_bands(partial(_to_rgb, *arguments), len(rgb), rgb.size // 3)
        return rgb

    def change(self, before: np.ndarray, after: np.ndarray) -> None:
        flat = (rgb.reshape(len(rgb), -1) for rgb in (before, after))
        arguments = *self._planes, *self._shifts, self._to_yuv, self._top, *flat
        in_bands(partial(_add_change, *arguments), len(self._planes[1]), before.size // 3)


@_kernel
def _to_rgb(
    luma: np.ndarray, blue: np.ndarray, red: np.ndarray, shift_y: int, shift_x: int,
    matrix: np.ndarray, black: np.float32, neutral: np.float32, rgb: np.ndarray,
    first: int, end: int,
) -> None:  # fmt: skip
    width = rgb.shape[1] // 3
    u, v = np.empty(width, np.float32), np.empty(width, np.float32)
    (gain, _, red_v), (_, green_u, green_v), (_, blue_u, _) = matrix
    for row in range(first, end):
        if row == first or not row & shift_y:
            for x in range(width):
                u[x] = np.float32(blue[row >> shift_y, x >> shift_x]) - neutral
                v[x] = np.float32(red[row >> shift_y, x >> shift_x]) - neutral
        source, target = luma[row], rgb[row]
        for x in range(width):
            grey = gain * (np.float32(source[x]) - black)
            target[3 * x] = _level(grey + red_v * v[x], _WHITE)
            target[3 * x + 1] = _level(grey + green_u * u[x] + green_v * v[x], _WHITE)
            target[3 * x + 2] = _level(grey + blue_u * u[x], _WHITE)


@_kernel
def _add_change(
    luma: np.ndarray, blue: np.ndarray, red: np.ndarray, shift_y: int, shift_x: int,
    matrix: np.ndarray, top: np.float32, before: np.ndarray, after: np.ndarray,
    first: int, end: int,
) -> None:  # fmt: skip
    """`first` and `end` count rows of chroma."""
    width = before.shape[1] // 3
    u, v = np.empty(width, np.float32), np.empty(width, np.float32)
    (y_r, y_g, y_b), (u_r, u_g, u_b), (v_r, v_g, v_b) = matrix
    for chroma_row in range(first, end):
        rows = range(chroma_row << shift_y, min((chroma_row + 1) << shift_y, len(before)))
        u[:] = v[:] = 0
        for row in rows:
            old, new, target = before[row], after[row], luma[row]
            for x in range(width):
                r = np.float32(new[3 * x]) - np.float32(old[3 * x])
                g = np.float32(new[3 * x + 1]) - np.float32(old[3 * x + 1])
                b = np.float32(new[3 * x + 2]) - np.float32(old[3 * x + 2])
                target[x] = _level(np.float32(target[x]) + y_r * r + y_g * g + y_b * b, top)
                u[x] += u_r * r + u_g * g + u_b * b
                v[x] += v_r * r + v_g * g + v_b * b
        share = np.float32(0.5 / len(rows))
        for x in range((width + shift_x) >> shift_x):
            one, other = x << shift_x, min((x << shift_x) + shift_x, width - 1)
            blue[chroma_row, x] = _level(blue[chroma_row, x] + share * (u[one] + u[other]), top)
            red[chroma_row, x] = _level(red[chroma_row, x] + share * (v[one] + v[other]), top)


@numba.njit(inline="always", fastmath=True)
def _level(value: np.float32, top: np.float32) -> np.int32:
    return np.int32(min(max(value, np.float32(0)), top) + np.float32(0.5))
