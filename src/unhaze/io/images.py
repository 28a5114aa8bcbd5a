"""Picture files in and out, with their depth and metadata whole."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyvips

from unhaze.core.errors import InputError, OutputError
from unhaze.core.images import check_image, check_pixel_count, white_level, with_channel_axis
from unhaze.io import metadata
from unhaze.io.atomic import atomic_write
from unhaze.io.formats import (
    ADVICE_BY_SUFFIX,
    FORMAT_NAMES,
    FORMATS,
    JPEG,
    PNG,
    TIFF,
    Format,
    format_to_write,
)
from unhaze.io.stereo_photos import copy_jps_segment, holds_two_views, views_as_files

# Each file is read once, so libvips's cache would only keep whole pictures in memory.
pyvips.cache_set_max(0)

_LOST_PIXELS = re.compile("premature end|bad Huffman|bad arithmetic|instead of RST", re.IGNORECASE)
_GREY_OR_RGB = ("b-w", "grey16", "srgb", "rgb", "rgb16", "scrgb")
_INTERPRETATIONS = {"uint8": ("b-w", "srgb"), "uint16": ("grey16", "rgb16")}


@dataclass(frozen=True)
class Picture:
    path: Path
    format: Format
    pixels: np.ndarray  # upright
    header: pyvips.Image  # carries the metadata
    orientation: int  # the EXIF tag that was applied


def read_views(paths: Sequence[Path]) -> list[Picture]:
    """A picture for each path, or the two that a lone MPO holds."""
    if len(paths) == 1 and holds_two_views(paths[0]):
        with views_as_files(paths[0]) as views:
            return list(map(read_picture, views))
    return list(map(read_picture, paths))


def read_picture(path: Path) -> Picture:
    if holds_two_views(path):
        raise InputError(f"{path}: holds two views, where one picture is needed")
    picture = decode_picture(path)
    check_image(picture.pixels, str(path))
    return picture


def decode_picture(path: Path) -> Picture:
    """Read a file by its content, whatever its extension says and whatever numbers it holds."""
    if advice := ADVICE_BY_SUFFIX.get(path.suffix.lower()):
        raise InputError(f"{path}: {advice}")
    try:
        return _decode(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except pyvips.Error as error:
        raise InputError(
            f"{path}: is truncated, damaged, or not {FORMAT_NAMES} ({_cause(error)})"
        ) from error
    except metadata.DamagedTagsError as error:
        raise InputError(f"{path}: its EXIF tags are damaged") from error


def _decode(path: Path, fail_on: str = "warning") -> Picture:
    # A descriptor, because libvips would read brackets in a file name as options.
    with path.open("rb", buffering=0) as file:
        source = pyvips.Source.new_from_descriptor(file.fileno())
        try:
            image = pyvips.Image.new_from_source(source, "", access="sequential", fail_on=fail_on)
            return _to_picture(image, path)
        except pyvips.Error as error:
            # libjpeg only warns of lost pixels, at the level at which decoders also remark on
            # harmless quirks of cameras.
            if fail_on == "error" or _LOST_PIXELS.search(error.detail):
                raise
    return _decode(path, "error")


def _to_picture(image: pyvips.Image, path: Path) -> Picture:
    loader = image.get("vips-loader").partition("_")[0]
    format_ = next((format_ for format_ in FORMATS if loader in format_.loaders), None)
    if format_ is None:
        raise InputError(f"{path}: is not {FORMAT_NAMES}; convert it to one of those")
    check_pixel_count(image.width, image.height, str(path))
    if image.interpretation not in _GREY_OR_RGB:
        raise InputError(f"{path}: is {image.interpretation.upper()}; convert it to RGB")
    exif, has_previews = None, False
    if format_ is TIFF:
        with path.open("rb") as tiff:
            exif, has_previews = metadata.read_tiff_tags(tiff)
    if format_ is PNG and metadata.is_animated_png(path):
        raise InputError(f"{path}: is animated; save each frame as a file")
    if (pages := image.get_n_pages()) > 1 and not has_previews:
        raise InputError(f"{path}: holds {pages} pages or frames; save each as a file")

    tag = image.get("orientation") if image.get_typeof("orientation") else 1
    orientation = tag if 1 <= tag <= 8 else 1
    upright = image.copy_memory().autorot() if orientation != 1 else image
    pixels = upright.numpy().reshape(upright.height, upright.width, upright.bands)
    # Only the metadata is kept, on an image of one pixel, so that the decoder's memory is freed.
    header = metadata.carried_over(upright, pyvips.Image.black(1, 1))
    if exif:
        header.set_type(pyvips.GValue.blob_type, "exif-data", exif)
    return Picture(path, format_, pixels, header, orientation)


@dataclass(frozen=True)
class Output:
    path: Path
    pixels: np.ndarray
    like: Picture | None = None  # lends its metadata


def write_pictures(outputs: Sequence[Output]) -> list[str]:
    """Write all of `outputs` or none. Returns a notice for each that loses bit depth."""
    formats = [format_to_write(output.path) for output in outputs]
    with ExitStack() as stack:
        notices = [
            _write(output, format_, stack) for output, format_ in zip(outputs, formats, strict=True)
        ]
    return [notice for notice in notices if notice]


def _write(output: Output, format_: Format, stack: ExitStack) -> str | None:
    pixels, notice = _fit(with_channel_axis(output.pixels), format_, output.path)
    temporary, like = stack.enter_context(atomic_write(output.path)), output.like
    if like and like.format is format_ and _are_equal(pixels, like.pixels):
        # Coding a JPEG again would change pixels that dehazing did not.
        shutil.copyfile(like.path, temporary)
        return None

    xmp = like and metadata.blob(like.header, "xmp-data")
    if format_ is JPEG and xmp and len(xmp) > metadata.MOST_JPEG_XMP_BYTES:
        raise OutputError(f"{output.path}: the input has too much XMP for JPEG; write PNG or TIFF")
    grey, colour = _INTERPRETATIONS.get(pixels.dtype.name, ("b-w", "scrgb"))
    image = pyvips.Image.new_from_array(
        pixels, interpretation=grey if pixels.shape[2] < 3 else colour
    )
    try:
        _encode(metadata.carried_over(like.header, image) if like else image, format_, temporary)
    except pyvips.Error as error:
        # libvips says only that a write failed.
        is_full = shutil.disk_usage(temporary.parent).free < pixels.nbytes
        cause = "No space left on device" if is_full else _cause(error)
        raise OutputError(f"{output.path}: cannot be written: {cause}") from error
    except metadata.DamagedTagsError as error:
        raise OutputError(
            f"{output.path}: the input's EXIF tags are too damaged for TIFF"
        ) from error
    if like and format_ is JPEG and pixels.shape == like.pixels.shape:
        copy_jps_segment(like.path, temporary)
    return notice


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    return len(first) == len(second) and all(map(np.array_equal, first, second))


def _fit(pixels: np.ndarray, format_: Format, path: Path) -> tuple[np.ndarray, str | None]:
    """`pixels` in a form that the format holds, and a notice if something was lost."""
    white = white_level(pixels.dtype)
    if pixels.shape[2] % 2 == 0 and not format_.holds_alpha:
        if pixels[..., -1].min() < white:
            raise OutputError(f"{path}: {format_.name} cannot hold transparency; write PNG or TIFF")
        pixels = pixels[..., :-1]
    if pixels.dtype.name in format_.dtypes:
        return pixels, None
    dtype = np.dtype(format_.dtypes[-1])
    scaled = pyvips.Image.new_from_array(pixels) * (white_level(dtype) / white) + 0.5
    fitted = scaled.cast("uchar" if dtype == np.uint8 else "ushort").numpy().reshape(pixels.shape)
    return (
        fitted,
        f"{path}: reduced to {8 * dtype.itemsize} bits, the most that {format_.name} holds",
    )


def _encode(image: pyvips.Image, format_: Format, path: Path) -> None:
    exif, xmp = metadata.blob(image, "exif-data"), metadata.blob(image, "xmp-data")
    if format_ is TIFF and exif:
        extra, add_to_copy = exif, metadata.copy_tiff_with_exif
    elif format_ is PNG and xmp:
        extra, add_to_copy = xmp, metadata.copy_png_with_xmp
        image.remove("xmp-data")
    else:
        with path.open("w+b") as file:
            _save(image, format_, file)
        return
    with tempfile.TemporaryFile(dir=path.parent) as plain:
        _save(image, format_, plain)
        plain.seek(0)
        add_to_copy(plain, extra, path)


def _save(image: pyvips.Image, format_: Format, file: BinaryIO) -> None:
    target = pyvips.Target.new_to_descriptor(file.fileno())
    getattr(image, f"{format_.saver}_target")(target, **format_.options)


def _cause(error: pyvips.Error) -> str:
    """The first line of libvips's account, without the name of the function that failed."""
    return (error.detail.strip() or error.message).splitlines()[0].split(": ")[-1]
