"""The segments of a JPEG file."""

import shutil
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from unhaze.core.errors import OutputError
from unhaze.io.metadata import exif, photoshop
from unhaze.io.metadata.record import Metadata

START = b"\xff\xd8"
MPF, JPS = b"MPF\0", b"_JPSJPS_"
_XMP, _PHOTOSHOP = b"http://ns.adobe.com/xap/1.0/\0", b"Photoshop 3.0\0"
_EXTENDED_XMP, _ISO_GAIN_MAP = b"http://ns.adobe.com/xmp/extension/", b"urn:iso:std:iso:ts:21496"
_GAIN_MAP_MARKS = b"hdr-gain-map", b"HDRGainMap", _ISO_GAIN_MAP
# These are written anew, or describe the old coding, a thumbnail or what was appended.
_REMADE = b"JFIF", b"JFXX", b"ICC_PROFILE", b"Adobe", b"Ducky", b"AMPF", MPF, _ISO_GAIN_MAP
_APP0, _APP1, _APP13, _APP15, _COMMENT = 0xE0, 0xE1, 0xED, 0xEF, 0xFE
_MOST_SEGMENT_BYTES = 65_533
# libvips, which many programs use, drops more than this from a JPEG.
_MOST_XMP_BYTES = 60_000
_ENTRIES_TAG, _THUMBNAIL_CLASS = 0xB002, 0x01


def segments(jpeg: bytes) -> Iterator[tuple[int, int]]:
    """The start and end of each one before the pixels. Decoders skip stray bytes between them."""
    at = 2 if jpeg.startswith(START) else len(jpeg)
    while 0 <= (at := jpeg.find(b"\xff", at)) < len(jpeg) - 3 and jpeg[at + 1] != 0xDA:
        if jpeg[at + 1] in (0, 0xFF):
            at += 1
            continue
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
        yield at, end
        at = end


def find_segment(jpeg: bytes, name: bytes) -> tuple[int, int]:
    return next(((at, end) for at, end in segments(jpeg) if jpeg.startswith(name, at + 4)), (0, 0))


def listed_pictures(jpeg: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Where each picture's entry lies, and its attributes, size and offset (CIPA DC-007)."""
    segment, end = find_segment(jpeg, MPF)
    if not segment:
        return
    start = segment + 8
    block = jpeg[start:end]
    order = exif.byte_order(block)
    if entry := next((at for tag, at in exif.entries(block) if tag == _ENTRIES_TAG), None):
        length, offset = struct.unpack_from(order + "2I", block, entry + 4)
        for at in range(offset, offset + length, 16):
            yield start + at, struct.unpack_from(order + "3I", block, at)


def read(file: BinaryIO) -> Metadata:
    jpeg, metadata, resources, end = file.read(), Metadata(), b"", 0
    for at, end in segments(jpeg):
        marker, body = jpeg[at + 1], jpeg[at + 4 : end]
        if marker == _COMMENT:
            metadata.keep_native(jpeg[at:end], "comment")
        elif not _APP0 <= marker <= _APP15 or body.startswith(_REMADE):
            continue
        elif body.startswith(exif.PREFIX[:5]) and not metadata.exif:
            metadata.exif = body[len(exif.PREFIX) :]
        elif body.startswith(_XMP) and not metadata.xmp:
            metadata.xmp = body[len(_XMP) :]
        elif body.startswith(_PHOTOSHOP):
            resources += body[len(_PHOTOSHOP) :]
        elif body.startswith(JPS):
            metadata.keep_native(jpeg[at:end], "stereo layout")
        elif body.startswith(_EXTENDED_XMP):
            metadata.left_out.append("extended XMP")
        else:
            # It may hold a preview, or a signature of the old pixels.
            metadata.left_out.append(f"APP{marker - _APP0} data")
    photoshop.read_into(metadata, resources)
    metadata.left_out += _appended(jpeg, end)
    return metadata


def _appended(jpeg: bytes, pixels_at: int) -> list[str]:
    """Names for what follows the picture, thumbnails aside."""
    tail = jpeg[jpeg.find(b"\xff\xd9", pixels_at) + 2 :]
    if not tail.strip(b"\0\xff"):
        return []
    names = ["HDR gain map"] if any(mark in jpeg for mark in _GAIN_MAP_MARKS) else []
    names += ["motion clip"] if b"ftyp" in tail else []
    if names:
        return names
    with suppress(struct.error):
        classes = {entry[0] >> 16 & 0xFF for _, entry in list(listed_pictures(jpeg))[1:]}
        if classes == {_THUMBNAIL_CLASS}:
            return []
    return ["appended data"]


def write(plain: BinaryIO, metadata: Metadata, target: BinaryIO) -> list[str]:
    """Copy a JPEG that has no metadata but its profile, and add the rest."""
    if len(metadata.xmp) > _MOST_XMP_BYTES:
        raise OutputError("the input has too much XMP for JPEG; write PNG or TIFF")
    if len(exif.PREFIX + metadata.exif) > _MOST_SEGMENT_BYTES:
        raise OutputError("the input has too much EXIF for JPEG; write PNG or TIFF")
    target.write(plain.read(len(START)))
    if not exif.has_resolution(metadata.exif):
        per_inch = (min(max(round(25.4 * each), 1), 65535) for each in metadata.pixels_per_mm)
        target.write(_segment(_APP0, b"JFIF\0\1\1\1" + struct.pack(">2H2x", *per_inch)))
    for name, data in ((exif.PREFIX, metadata.exif), (_XMP, metadata.xmp)):
        if data:
            target.write(_segment(_APP1, name + data))
    resources, step = photoshop.with_iptc(metadata), _MOST_SEGMENT_BYTES - len(_PHOTOSHOP)
    for at in range(0, len(resources), step):
        target.write(_segment(_APP13, _PHOTOSHOP + resources[at : at + step]))
    target.writelines(metadata.native)
    shutil.copyfileobj(plain, target)
    return []


def _segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">2BH", 0xFF, marker, len(body) + 2) + body
