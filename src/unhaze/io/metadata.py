"""The metadata that libvips would drop or leave stale."""

import io
import re
import shutil
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

import pyvips

# The tags of a TIFF's first directory that describe the photograph rather than its pixels' layout:
# description, make, model, software, date, artist, rating, copyright, and the EXIF and GPS blocks.
_DESCRIPTIVE_TAGS = (270, 271, 272, 305, 306, 315, 18246, 33432, 34665, 34853)
_EXIF_PREFIX = b"Exif\0\0"
_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>)\s*)[2-8]""")
_PNG_HEADER_BYTES = 33


def blob(image: pyvips.Image, name: str) -> bytes | None:
    return image.get(name) if image.get_typeof(name) else None


def refreshed(upright: pyvips.Image) -> pyvips.Image:
    """Without the thumbnail, which would still show haze, or an orientation left in the XMP."""
    image = upright.copy()
    image.remove("jpeg-thumbnail-data")
    if xmp := blob(image, "xmp-data"):
        image.set_type(pyvips.GValue.blob_type, "xmp-data", _XMP_ORIENTATION.sub(rb"\g<1>1", xmp))
    return image


def descriptive_exif(tiff: BinaryIO) -> bytes | None:
    """An EXIF block from a TIFF file, whose EXIF libvips does not read."""
    from PIL import Image

    source, kept = Image.Exif(), Image.Exif()
    source.load_from_fp(tiff)
    for tag in set(_DESCRIPTIVE_TAGS) & set(source):
        value = source.get_ifd(tag) if tag in (34665, 34853) else source[tag]
        if tag == 34665 and 40965 in value:
            value[40965] = source.get_ifd(40965)
        kept[tag] = value
    return kept.tobytes() if kept else None


def copy_tiff_with_exif(plain: BinaryIO, exif: bytes, path: Path) -> None:
    """Write the TIFF in `plain` to `path` with the tags of an EXIF block, which libvips omits."""
    import tifftools

    tiff = tifftools.read_tiff(plain)
    if block := descriptive_exif(io.BytesIO(exif.removeprefix(_EXIF_PREFIX))):
        tags = tifftools.read_tiff(io.BytesIO(block.removeprefix(_EXIF_PREFIX)))["ifds"][0]["tags"]
        tiff["ifds"][0]["tags"].update(tags)
    with path.open("wb") as file:
        tifftools.write_tiff(tiff, file)


def copy_png_with_xmp(plain: BinaryIO, xmp: bytes, path: Path) -> None:
    """Write the PNG in `plain` to `path` with XMP in an iTXt chunk.

    libvips uses zTXt, which is Latin-1 and is not where the XMP specification tells readers to look.
    """
    chunk = b"iTXtXML:com.adobe.xmp" + bytes(5) + xmp
    with path.open("wb") as file:
        file.write(plain.read(_PNG_HEADER_BYTES))
        file.write(struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)))
        shutil.copyfileobj(plain, file)
