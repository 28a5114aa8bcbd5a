"""Coding pixels and metadata in a format, which may hold less than the input did."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyvips

from unhaze.core.encoding import Encoding
from unhaze.core.errors import OutputError
from unhaze.core.images import white_level
from unhaze.io.formats import JPEG, PNG, TIFF, WEBP, Format
from unhaze.io.metadata import exif, jpeg, png, tiff, webp, xmp
from unhaze.io.metadata.record import Metadata

_INTERPRETATIONS = {"uint8": ("b-w", "srgb"), "uint16": ("grey16", "rgb16")}
_METADATA_WRITERS = {
    JPEG.name: jpeg.write,
    PNG.name: png.write,
    TIFF.name: tiff.write,
    WEBP.name: webp.write,
}
_MOST_CLASSIC_TIFF_BYTES = 3_900_000_000
_MOST_PIXELS_PER_MM = 1e6  # that libvips takes


def carried(old: Metadata, source: Format, target: Format, shape: tuple[int, ...]) -> Metadata:
    """What stays true of an upright result of that shape, and what `target` has a place for."""
    new = replace(old, left_out=list(old.left_out), iptc=exif.without_jpegs(old.iptc))
    new.exif = old.exif and exif.refreshed(old.exif, shape[1], shape[0])
    if (packet := xmp.refreshed(old.xmp)) is None:
        new.left_out.append("damaged XMP")
    new.xmp = packet or b""
    if target is not source:
        if old.colour_tag:
            raise OutputError(
                f"the input's colours rest on its {old.colour_tag} tag, which {target.name}"
                f" cannot hold; write {source.name}"
            )
        new.native = []
        new.left_out += old.native_names
    return new


def encode(
    pixels: np.ndarray, encoding: Encoding, metadata: Metadata, format_: Format, path: Path
) -> list[str]:
    """Write H x W x C stored pixels. Returns notices of what was lost."""
    left_out, notices, mask = list(metadata.left_out), list[str](), None
    bands = encoding.bands_of(pixels)
    if format_ is not TIFF:
        used = len(bands.colours) + (bands.alpha is not None) + (bands.mask is not None)
        left_out += ["extra bands"] if used < pixels.shape[2] else []
        pixels, notices = _fit(pixels, encoding, format_)
    elif bands.mask is not None:
        pixels, mask = pixels[..., : bands.mask], pixels[..., bands.mask] != 0

    image = _as_image(pixels, len(bands.colours), metadata)
    options = format_.options
    if format_ is TIFF and pixels.nbytes > _MOST_CLASSIC_TIFF_BYTES:
        options = options | {"bigtiff": True}
    blocks = metadata.exif, metadata.xmp, metadata.iptc, metadata.photoshop, metadata.native
    with path.open("w+b") as file:
        # A JPEG's resolution is written with its metadata.
        if not any(blocks) and mask is None and format_ is not JPEG:
            _save(image, format_, options, file)
        else:
            with tempfile.TemporaryFile(dir=path.parent) as plain:
                _save(image, format_, options, plain)
                left_out += _add_metadata(plain, metadata, mask, format_, file)
    if left_out:
        notices.append(f"written without the input's {', '.join(dict.fromkeys(left_out))}")
    return notices


def _add_metadata(
    plain: BinaryIO, metadata: Metadata, mask: np.ndarray | None, format_: Format, file: BinaryIO
) -> list[str]:
    if mask is None:
        return _METADATA_WRITERS[format_.name](plain, metadata, file)
    with tempfile.TemporaryFile() as page:
        image = _as_image(mask[..., None] * np.uint8(255), 1, Metadata())
        _save(image, TIFF, TIFF.options | {"bitdepth": 1, "predictor": "none"}, page)
        return tiff.write(plain, metadata, file, page)


def _fit(pixels: np.ndarray, encoding: Encoding, format_: Format) -> tuple[np.ndarray, list[str]]:
    """`pixels` in a form that the format holds, and a notice if depth was lost."""
    dtype, white = pixels.dtype, encoding.white(pixels.dtype)
    if encoding.bands:
        pixels = Encoding(encoding.bits, bands=encoding.bands).to_plain(pixels)
        white = white_level(pixels.dtype)
    if pixels.shape[2] % 2 == 0 and not format_.holds_alpha:
        if pixels[..., -1].min() < white:
            raise OutputError(f"{format_.name} cannot hold transparency; write PNG or TIFF")
        pixels = pixels[..., :-1]
    notices = []
    if dtype.name not in format_.dtypes:
        dtype = np.dtype(format_.dtypes[-1])
        notices = [f"reduced to {8 * dtype.itemsize} bits, the most that {format_.name} holds"]
    if pixels.dtype == dtype:
        return pixels, notices
    scaled = pyvips.Image.new_from_array(pixels) * (white_level(dtype) / white) + 0.5
    fitted = scaled.cast("uchar" if dtype == np.uint8 else "ushort").numpy()
    return fitted.reshape(pixels.shape), notices


def _as_image(pixels: np.ndarray, colours: int, metadata: Metadata) -> pyvips.Image:
    grey, colour = _INTERPRETATIONS.get(pixels.dtype.name, ("b-w", "scrgb"))
    image = pyvips.Image.new_from_array(pixels, interpretation=grey if colours == 1 else colour)
    across, down = (min(each, _MOST_PIXELS_PER_MM) for each in metadata.pixels_per_mm)
    image = image.copy(xres=across, yres=down)
    image.set_type(pyvips.GValue.gstr_type, "resolution-unit", metadata.resolution_unit)
    if metadata.icc:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", metadata.icc)
    return image


def _save(image: pyvips.Image, format_: Format, options: dict[str, Any], file: BinaryIO) -> None:
    """Of the metadata, libvips writes only the profile. The file is left at its start."""
    target = pyvips.Target.new_to_descriptor(file.fileno())
    getattr(image, f"{format_.saver}_target")(target, keep="icc", **options)
    file.seek(0)
