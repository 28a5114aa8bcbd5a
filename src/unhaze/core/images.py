"""What counts as an image array: H x W, or H x W x 1 to 4 (grey or RGB, then perhaps alpha)."""

import numpy as np

from unhaze.core.errors import InputError

PIXEL_LIMIT = 500_000_000

# Floats may overshoot [0, 1], as resampling and highlights make them. Far past it, they are
# on another scale.
LARGEST_FLOAT = 4.0
# No value is raised above this, the last that does not round to white in 8 bits.
NEARLY_WHITE = np.float32(254 / 255)


def white_level(dtype: np.dtype) -> float:
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)


def storage_levels(dtype: np.dtype) -> tuple[np.float32, np.float32]:
    """For kernels: the value of white, and what to add so that storing a float rounds it."""
    return np.float32(white_level(dtype)), np.float32(0 if dtype.kind == "f" else 0.5)


def colour_channels(channels: int) -> int:
    """How many of `channels` carry colour. One more, if there is one, is alpha."""
    return 1 if channels < 3 else 3


def with_channel_axis(image: np.ndarray) -> np.ndarray:
    return image[..., None] if image.ndim == 2 else image


def to_rgb8(image: np.ndarray) -> np.ndarray:
    """The colour of any valid image as H x W x 3 uint8."""
    pixels = with_channel_axis(image)
    colour = pixels[..., : colour_channels(pixels.shape[2])]
    if image.dtype != np.uint8:
        colour = (colour * np.float32(255 / white_level(image.dtype))).round().clip(0, 255)
    return np.ascontiguousarray(np.broadcast_to(colour, (*image.shape[:2], 3)), np.uint8)


def to_uint16(plane: np.ndarray, most: float = 1) -> np.ndarray:
    """A float map from 0 to `most`, rounded to 16 bits a row at a time to spare memory."""
    levels = np.empty(plane.shape, np.uint16)
    for row, values in zip(levels, plane, strict=True):
        row[:] = np.rint(values * (65535 / most))
    return levels


def check_pixel_count(width: int, height: int, name: str) -> None:
    if width * height > PIXEL_LIMIT:
        limit = PIXEL_LIMIT // 1_000_000
        raise InputError(f"{name}: {width}x{height} is over the limit of {limit} megapixels")


def check_image(image: np.ndarray, name: str) -> None:
    """Raise InputError, naming `name`, unless `image` can be dehazed."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"{name}: expected a NumPy array, not {type(image).__name__}")
    if image.ndim not in (2, 3) or image.size == 0 or with_channel_axis(image).shape[2] > 4:
        raise InputError(
            f"{name}: shape {image.shape} is not height x width, with 1 to 4 channels last"
        )
    check_pixel_count(image.shape[1], image.shape[0], name)
    if image.dtype.kind == "f":
        lowest, highest = float(image.min()), float(image.max())
        if not np.isfinite([lowest, highest]).all():
            raise InputError(f"{name}: holds NaN or infinite values")
        if max(-lowest, highest) > LARGEST_FLOAT:
            raise InputError(
                f"{name}: floats run from {lowest:.4g} to {highest:.4g} but must be in [0, 1];"
                " divide by the white level, such as 255"
            )
    elif image.dtype.kind != "u" or image.dtype.itemsize > 2:
        raise InputError(f"{name}: {image.dtype} is not uint8, uint16 or float in [0, 1]")


def check_same_size(left: np.ndarray, right: np.ndarray, names: str) -> None:
    if left.shape[:2] != right.shape[:2]:
        sizes = " and ".join(f"{view.shape[1]}x{view.shape[0]}" for view in (left, right))
        raise InputError(f"{names}: differ in size, {sizes}")


def for_kernels(image: np.ndarray) -> np.ndarray:
    """H x W x C, contiguous, native and read-only, so that each dtype is compiled only once."""
    dtype = np.float32 if image.dtype.kind == "f" else image.dtype.newbyteorder("=")
    pixels = np.require(with_channel_axis(image), dtype, ["C", "A", "E"]).view()
    pixels.flags.writeable = False
    return pixels


def shaped_like(pixels: np.ndarray, image: np.ndarray) -> np.ndarray:
    """The inverse of `for_kernels`."""
    shaped = pixels.reshape(image.shape).astype(image.dtype, copy=False)
    if image.dtype.itemsize > pixels.dtype.itemsize and pixels.shape[2] % 2 == 0:
        # Alpha is not changed, so it must not come back rounded to single precision.
        shaped[..., -1] = image[..., -1]
    return shaped
