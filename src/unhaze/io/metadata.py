"""The metadata that libvips would drop or leave stale."""

import io
import re
import shutil
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

import pyvips

_CARRIED_FIELDS = (
    "cicp-",
    "exif-",
    "icc-",
    "iptc-",
    "photoshop-",
    "png-comment-",
    "resolution-unit",
    "xmp-",
)
_EXIF, _GPS, _INTEROP = 34665, 34853, 40965
# The tags of a TIFF's first directory that describe the photograph rather than its pixels' layout:
# description, make, model, software, date, artist, rating, copyright, and the EXIF and GPS blocks.
_DESCRIPTIVE_TAGS = (270, 271, 272, 305, 306, 315, 18246, 33432, _EXIF, _GPS)
# libvips drops more than this from a JPEG.
MOST_JPEG_XMP_BYTES = 60_000
_EXIF_PREFIX = b"Exif\0\0"
_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>)\s*)[2-8]""")
_PNG_HEADER_BYTES = 33


class DamagedTagsError(Exception):
    """TIFF or EXIF tags cannot be parsed."""


def blob(image: pyvips.Image, name: str) -> bytes | None:
    return image.get(name) if image.get_typeof(name) else None


def carried_over(source: pyvips.Image, upright: pyvips.Image) -> pyvips.Image:
    """`upright` with the metadata of `source`, less its orientation and its hazy thumbnail."""
    image = upright.copy(xres=source.xres, yres=source.yres)
    for name in source.get_fields():
        if name.startswith(_CARRIED_FIELDS):
            image.set_type(source.get_typeof(name), name, source.get(name))
    # These come last because setting an EXIF block unpacks both from it again.
    image.remove("jpeg-thumbnail-data")
    image.set_type(pyvips.GValue.gint_type, "orientation", 1)
    if xmp := blob(image, "xmp-data"):
        image.set_type(pyvips.GValue.blob_type, "xmp-data", _XMP_ORIENTATION.sub(rb"\g<1>1", xmp))
    return image


def is_animated_png(path: Path) -> bool:
    """libvips would read the first frame and say nothing of the rest."""
    with path.open("rb") as png:
        png.seek(8)
        while len(head := png.read(8)) == 8 and head[4:] not in (b"IDAT", b"acTL"):
            png.seek(int.from_bytes(head[:4], "big") + 4, io.SEEK_CUR)
    return head[4:] == b"acTL"


def read_tiff_tags(tiff: BinaryIO) -> tuple[bytes | None, bool]:
    """A TIFF's tags as an EXIF block, and whether its further pages are only previews."""
    from PIL import ExifTags, Image

    source, kept = Image.Exif(), Image.Exif()
    try:
        head = tiff.read(16)
        source.endian = "<" if head.startswith(b"II") else ">"
        source.bigtiff = struct.unpack_from(source.endian + "H", head, 2) == (43,)
        [offset] = struct.unpack_from(source.endian + ("8xQ" if source.bigtiff else "4xI"), head)
        source.load_from_fp(tiff, offset)
        for tag in set(_DESCRIPTIVE_TAGS) & set(source):
            value = source.get_ifd(tag) if tag in (_EXIF, _GPS) else source[tag]
            if tag == _EXIF and _INTEROP in value:
                value[_INTEROP] = source.get_ifd(_INTEROP)
            kept[tag] = value
        is_reduced = source.get_ifd(ExifTags.IFD.IFD1).get(ExifTags.Base.NewSubfileType, 0) & 1
        return kept.tobytes() if kept else None, bool(is_reduced)
    except Exception as error:  # Pillow raises whatever a malformed tag happens to cause.
        raise DamagedTagsError from error


def copy_tiff_with_exif(plain: BinaryIO, exif: bytes, path: Path, /) -> None:
    """Write the TIFF in `plain` to `path` with the tags of an EXIF block, which libvips omits."""
    import tifftools

    tiff = tifftools.read_tiff(plain)
    if block := read_tiff_tags(io.BytesIO(exif.removeprefix(_EXIF_PREFIX)))[0]:
        tags = tifftools.read_tiff(io.BytesIO(block.removeprefix(_EXIF_PREFIX)))["ifds"][0]["tags"]
        tiff["ifds"][0]["tags"].update(tags)
    with path.open("wb") as file:
        tifftools.write_tiff(tiff, file)


def copy_png_with_xmp(plain: BinaryIO, xmp: bytes, path: Path, /) -> None:
    """Write the PNG in `plain` to `path` with XMP in an iTXt chunk.

    libvips uses zTXt, which is Latin-1 and is not where XMP readers look.
    """
    chunk = b"iTXtXML:com.adobe.xmp" + bytes(5) + xmp
    with path.open("wb") as file:
        file.write(plain.read(_PNG_HEADER_BYTES))
        file.write(struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)))
        shutil.copyfileobj(plain, file)
