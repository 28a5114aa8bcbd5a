"""Picture files in and out, with their depth and metadata whole."""

import re
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyvips

from unhaze.core.encoding import Bands, Encoding
from unhaze.core.errors import InputError, OutputError, prefix_errors
from unhaze.core.images import check_image, check_pixel_count, with_channel_axis
from unhaze.core.white import with_white
from unhaze.io import tiff_pixels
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
from unhaze.io.metadata import colour, jpeg, png, tiff, tiff_tags, webp, xmp
from unhaze.io.metadata.record import DamagedTagsError, Metadata
from unhaze.io.picture_encoder import carried, encode
from unhaze.io.stereo_photos import holds_two_views, views_as_files

# Each file is read once, so libvips's cache would only keep whole pictures in memory.
pyvips.cache_set_max(0)

_LOST_PIXELS = re.compile("premature end|bad Huffman|bad arithmetic|instead of RST", re.IGNORECASE)
_GREY_OR_RGB = ("b-w", "grey16", "srgb", "rgb", "rgb16", "scrgb", "multiband")


@dataclass(frozen=True)
class Picture:
    path: Path
    format: Format
    pixels: np.ndarray  # upright, and otherwise as stored
    encoding: Encoding
    metadata: Metadata
    orientation: int  # the EXIF tag that was applied


def read_views(paths: Sequence[Path]) -> list[Picture]:
    """A picture for each path, or the two that a lone MPO holds, in any encoding."""
    if len(paths) == 1 and holds_two_views(paths[0]):
        with views_as_files(paths[0]) as views:
            return list(map(read_encoded, views))
    return list(map(read_encoded, paths))


def with_known_white(pictures: Sequence[Picture], bits: int | None) -> list[Picture]:
    """The views of one scene, each with an encoding that is ready for `to_plain`."""
    with prefix_errors(str(pictures[0].path)):
        encodings = with_white([p.pixels for p in pictures], [p.encoding for p in pictures], bits)
    return [replace(p, encoding=each) for p, each in zip(pictures, encodings, strict=True)]


def read_picture(path: Path) -> Picture:
    """For callers that take the numbers at face value."""
    picture = read_encoded(path)
    check_image(picture.pixels, str(path))
    return picture


def read_encoded(path: Path) -> Picture:
    """A picture whose pixels are to be read through its encoding."""
    if holds_two_views(path):
        raise InputError(f"{path}: holds two views, where one picture is needed")
    picture = decode_picture(path)
    picture.encoding.check(picture.pixels, str(path))
    return picture


def decode_picture(path: Path) -> Picture:
    """Read a file by its content, whatever its extension says and whatever numbers it holds."""
    if advice := ADVICE_BY_SUFFIX.get(path.suffix.lower()):
        raise InputError(f"{path}: {advice}")
    try:
        with prefix_errors(str(path)):
            return _decode(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except pyvips.Error as error:
        raise InputError(
            f"{path}: is truncated, damaged, or not {FORMAT_NAMES} ({_cause(error)})"
        ) from error
    except DamagedTagsError as error:
        raise InputError(f"{path}: is truncated, or its tags are damaged") from error


def _decode(path: Path, fail_on: str = "warning") -> Picture:
    # A descriptor, because libvips would read brackets in a file name as options.
    with path.open("rb", buffering=0) as file, ExitStack() as stack:
        signature, directories, has_mask = file.read(4), [], False
        file.seek(0)
        try:
            if signature in tiff.SIGNATURES:
                directories = tiff_tags.read_directories(file)
                tiff_pixels.check_directories(directories)
                image, has_mask = tiff_pixels.load(file, directories, fail_on, stack)
            else:
                source = pyvips.Source.new_from_descriptor(file.fileno())
                image = pyvips.Image.new_from_source(
                    source, "", access="sequential", fail_on=fail_on
                )
            return _to_picture(image, path, directories, has_mask)
        except pyvips.Error as error:
            if directories and (cause := tiff_pixels.unread_feature(directories[0]["tags"])):
                raise InputError(cause) from error
            # libjpeg only warns of lost pixels, at the level at which decoders also remark on
            # harmless quirks of cameras.
            if fail_on == "error" or _LOST_PIXELS.search(error.detail):
                raise
    return _decode(path, "error")


def _to_picture(
    image: pyvips.Image, path: Path, directories: list[dict[str, Any]], has_mask: bool
) -> Picture:
    loader = image.get("vips-loader").partition("_")[0]
    format_ = next((format_ for format_ in FORMATS if loader in format_.loaders), None)
    if format_ is None:
        raise InputError(f"is not {FORMAT_NAMES}; convert it to one of those")
    check_pixel_count(image.width, image.height, "its size")
    if image.interpretation not in _GREY_OR_RGB:
        raise InputError(f"is {image.interpretation.upper()}; convert it to RGB")
    if not directories and (pages := image.get_n_pages()) > 1:
        raise InputError(f"holds {pages} pages or frames; save each as a file")
    metadata, encoding = _describe(image, path, format_, directories, image.bands - has_mask)
    if has_mask:
        bands = encoding.bands or Bands.plain(image.bands - 1)
        encoding = replace(encoding, bands=replace(bands, mask=image.bands - 1))

    tag = image.get("orientation") if image.get_typeof("orientation") else 1
    orientation = tag if 1 <= tag <= 8 else 1
    upright = image.copy_memory().autorot() if orientation != 1 else image
    pixels = upright.numpy().reshape(upright.height, upright.width, upright.bands)
    return Picture(path, format_, pixels, encoding, metadata, orientation)


def _describe(
    image: pyvips.Image, path: Path, format_: Format, directories: list[dict[str, Any]], bands: int
) -> tuple[Metadata, Encoding]:
    icc, encoding = webp.blob(image, "icc-profile-data"), Encoding()
    # A handle of its own, because libvips is part of the way through the other.
    with path.open("rb") as file:
        if format_ is PNG:
            metadata, encoding = png.read(file, icc)
        elif format_ is TIFF:
            metadata, encoding = tiff.read(directories, bands)
        else:
            metadata = jpeg.read(file) if format_ is JPEG else webp.read(image)
    if icc and format_ is not PNG:
        metadata.icc = icc
        encoding = replace(encoding, curve=colour.curve_of_profile(icc), has_profile=True)
    metadata.pixels_per_mm = image.xres, image.yres
    if image.get_typeof("resolution-unit"):
        metadata.resolution_unit = image.get("resolution-unit")
    return metadata, replace(encoding, wraps=xmp.is_full_circle(metadata.xmp))


@dataclass(frozen=True)
class Output:
    path: Path
    pixels: np.ndarray
    like: Picture | None = None  # lends its metadata and its encoding


def write_pictures(outputs: Sequence[Output]) -> list[str]:
    """Write all of `outputs` or none. Returns notices of lost bit depth and metadata."""
    formats = [format_to_write(output.path) for output in outputs]
    with ExitStack() as stack:
        return [
            f"{output.path}: {notice}"
            for output, format_ in zip(outputs, formats, strict=True)
            for notice in _write(output, format_, stack.enter_context(atomic_write(output.path)))
        ]


def _write(output: Output, format_: Format, temporary: Path) -> list[str]:
    pixels, like = with_channel_axis(output.pixels), output.like
    if like and like.format is format_ and _are_equal(pixels, like.pixels):
        # Coding a JPEG again would change pixels that dehazing did not.
        shutil.copyfile(like.path, temporary)
        return []
    try:
        metadata, encoding = Metadata(), like.encoding if like else Encoding()
        if like:
            metadata = carried(like.metadata, like.format, format_, pixels.shape)
        return encode(pixels, encoding, metadata, format_, temporary)
    except OutputError as error:
        raise OutputError(f"{output.path}: {error}") from error
    except pyvips.Error as error:
        # libvips says only that a write failed.
        is_full = shutil.disk_usage(temporary.parent).free < pixels.nbytes
        cause = "No space left on device" if is_full else _cause(error)
        raise OutputError(f"{output.path}: cannot be written: {cause}") from error
    except DamagedTagsError as error:
        raise OutputError(f"{output.path}: the input's tags are too damaged for TIFF") from error


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    return len(first) == len(second) and all(map(np.array_equal, first, second))


def _cause(error: pyvips.Error) -> str:
    """The first line of libvips's account, without the name of the function that failed."""
    return (error.detail.strip() or error.message).splitlines()[0].split(": ")[-1]
