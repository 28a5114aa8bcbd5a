"""Disparity and depth files, read as H x W float32 with NaN where unknown."""

import math
import re
from pathlib import Path

import cv2
import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.images import check_pixel_count, check_same_size
from unhaze.io.images import Picture, decode_picture

KITTI_SCALE = 256
_PFM_HEADER = re.compile(rb"P([fF])\s+(\d+)\s+(\d+)\s+([-+.\deE]+)\s")


def read_disparity(
    path: Path, picture: Picture, *, scale: float | None = None, stored_zero: int = 0
) -> np.ndarray:
    """The disparity of `picture`, in pixels: `(stored - stored_zero) / scale` for integers.

    Floats are pixels as they stand, and 16-bit files are KITTI's, unless `scale` says otherwise.
    """
    stored = _read(path, picture)
    check_same_size(stored, picture.pixels, f"{path} and {picture.path}")
    if stored.dtype.kind == "f":
        known = np.isfinite(stored) & ((stored != 0) | _touches_top_but_not_bottom(stored == 0))
        return _scaled(stored, known, scale or 1)
    if scale is None and stored.dtype != np.uint16:
        raise InputError(
            f"{path}: {stored.dtype} disparity has no usual scale; use a 16-bit or float file,"
            " or give --map-scale, the stored value of one pixel"
        )
    return _scaled(stored.astype(np.float32) - stored_zero, stored != 0, scale or KITTI_SCALE)


def read_depth(path: Path, picture: Picture, *, scale: float | None = None) -> np.ndarray:
    """The depth of `picture` in metres. A map of another size but the same shape is resized."""
    stored = _read(path, picture)
    if scale is None and stored.dtype.kind != "f":
        raise InputError(
            f"{path}: integer depth has no unit; give --map-scale, the stored value of one metre:"
            " 1000 for millimetres, 256 for KITTI"
        )
    height, width = picture.pixels.shape[:2]
    if not math.isclose(stored.shape[0] * width, stored.shape[1] * height, rel_tol=0.01):
        check_same_size(stored, picture.pixels, f"{path} and {picture.path}")
    depth_m = _scaled(stored, stored > 0, scale or 1)
    return cv2.resize(depth_m, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def read_nearness(path: Path, picture: Picture) -> np.ndarray:
    """Inverse depth in any unit and at any size, as monocular models give it, scaled to [0, 1]."""
    stored = np.asarray(_read(path, picture), np.float32)
    if not (np.isfinite(stored).all() and stored.max() > 0):
        raise InputError(f"{path}: needs a number at every pixel, and some above 0")
    return stored.clip(0) / stored.max()


def _read(path: Path, picture: Picture) -> np.ndarray:
    """The stored numbers, the same way up as the picture is shown."""
    orientation = 1
    try:
        with path.open("rb") as file:
            magic = file.read(6)
        if magic == b"\x93NUMPY":
            stored = np.load(path, mmap_mode="r")
            stored = stored[0] if stored.ndim == 3 and len(stored) == 1 else stored
        elif magic.startswith((b"Pf", b"PF")):
            stored = _read_pfm(path)
        else:
            decoded = decode_picture(path)
            stored, orientation = decoded.pixels, decoded.orientation
    except InputError:
        raise
    except Exception as error:  # NumPy raises whatever a damaged header happens to cause.
        cause = getattr(error, "strerror", None) or "is truncated or damaged"
        raise InputError(f"{path}: {cause}") from error

    if stored.ndim not in (2, 3) or stored.dtype.kind not in "uif" or not stored.size:
        raise InputError(f"{path}: is not a map of numbers, height x width")
    if stored.ndim == 3:
        if not np.array_equal(stored[..., :3].min(2), stored[..., :3].max(2), equal_nan=True):
            raise InputError(f"{path}: is in colour; give the raw map, with one value a pixel")
        stored = stored[..., 0]
    return stored if orientation != 1 else _turned_with(picture, stored, path)


def _read_pfm(path: Path) -> np.ndarray:
    """OpenCV would divide by the header's scale, which Middlebury sets to 1/255.

    Pillow takes the header to end in one byte, and so misreads every value after a CRLF.
    """
    content = path.read_bytes()
    if not (header := _PFM_HEADER.match(content)):
        raise InputError(f"{path}: its PFM header is truncated or damaged")
    width, height, bands = int(header[2]), int(header[3]), 3 if header[1] == b"F" else 1
    check_pixel_count(width, height, str(path))
    size, start = 4 * width * height * bands, header.end()
    # Blanks may pad the header's last line, and a line break may follow the values.
    if padding := re.match(rb"[ \t]*\r?\n", content[start - 1 : start + 80]):
        start += padding.end() - 1
    if len(content) < start + size or content[start + size :] not in (b"", b"\n", b"\r\n"):
        raise InputError(
            f"{path}: is truncated or damaged: {len(content) - start} bytes follow a header"
            f" that promises {size}"
        )
    order = "<f4" if float(header[4]) < 0 else ">f4"
    values = np.frombuffer(content, order, size // 4, start).astype(np.float32)
    return values.reshape(height, width, bands)[::-1]


def _turned_with(picture: Picture, stored: np.ndarray, path: Path) -> np.ndarray:
    """An untagged map may follow a tagged picture as it is stored, or as it is shown."""
    if picture.orientation == 1:
        return stored
    height, width = picture.pixels.shape[:2]
    if picture.orientation < 5 or height == width:
        raise InputError(
            f"{picture.path}: has an orientation tag, so {path} could lie either way up;"
            " save the picture upright"
        )
    if (stored.shape[0] > stored.shape[1]) == (height > width):
        return stored
    rows, columns = {5: (1, 1), 6: (1, -1), 7: (-1, -1), 8: (-1, 1)}[picture.orientation]
    return stored.T[::rows, ::columns]


def _touches_top_but_not_bottom(zeros: np.ndarray) -> np.ndarray:
    """Renderers write 0 for the sky, and matchers and lidar for holes, which reach the ground."""
    _, labels = cv2.connectedComponents(np.ascontiguousarray(zeros, np.uint8), connectivity=4)
    return np.isin(labels, np.setdiff1d(labels[0], labels[-1]))


def _scaled(stored: np.ndarray, known: np.ndarray, scale: float) -> np.ndarray:
    return np.where(known, np.asarray(stored, np.float32) / np.float32(scale), np.nan)
