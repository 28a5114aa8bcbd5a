"""The chunks of a PNG file."""

import io
import shutil
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyvips

from unhaze.core.encoding import Encoding
from unhaze.core.errors import InputError
from unhaze.io.metadata import colour, exif, photoshop
from unhaze.io.metadata.record import Metadata

_SIGNATURE_BYTES, _HEADER_BYTES = 8, 33
_COLOUR_SIZES = {b"cICP": 4, b"sRGB": 1, b"gAMA": 4, b"cHRM": 32, b"mDCV": 24}
_TEXT = b"tEXt", b"zTXt", b"iTXt"
# These are written anew, or describe the old coding and the old pixels' statistics.
_REMADE = b"iCCP", b"pHYs", b"tRNS", b"bKGD", b"hIST", b"sPLT", b"tIME", b"cLLI", b"iDOT"
_XMP = b"XML:com.adobe.xmp"
# ImageMagick's way to keep a block in text, which ExifTool and Exiv2 follow.
_RAW_PROFILE = b"Raw profile type "
_MOST_TEXT_BYTES = 100_000_000
_SRGB_CHROMATICITIES = 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000
_SRGB_CICP, _DISPLAY_P3_CICP = bytes([1, 13, 0, 1]), bytes([12, 13, 0, 1])


def read(file: BinaryIO, icc: bytes) -> tuple[Metadata, Encoding]:
    metadata, tags, bits = Metadata(icc), {}, None
    for kind, body in _ancillary_chunks(file):
        if kind == b"acTL":
            # libvips would read the first frame and say nothing of the rest.
            raise InputError("is animated; save each frame as a file")
        if kind == b"eXIf":
            metadata.exif = body.removeprefix(exif.PREFIX)
        elif kind == b"sBIT":
            bits = max(body[:3], default=None)
        elif len(body) == _COLOUR_SIZES.get(kind):
            tags[kind] = body
            metadata.keep_native(_chunk(kind, body))
        elif kind in _TEXT:
            _read_text(metadata, kind, body)
        elif kind in _REMADE:
            continue
        elif kind[3:].islower():  # The format's mark for a chunk that outlives a change of pixels.
            metadata.keep_native(_chunk(kind, body), f"{ascii(kind)[2:-1]} chunk")
        else:
            metadata.left_out.append(f"{ascii(kind)[2:-1]} chunk")
    curve = _read_colour(metadata, tags)
    return metadata, Encoding(claimed_bits=bits, curve=curve, has_profile=bool(icc))


def _ancillary_chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    end = file.seek(0, io.SEEK_END)
    at = _SIGNATURE_BYTES
    while file.seek(at) + 12 <= end:
        size, kind = struct.unpack(">I4s", file.read(8))
        at += size + 12
        if kind == b"IEND" or at > end:
            return
        if kind[:1].islower():
            yield kind, file.read(size)


def _read_colour(metadata: Metadata, tags: dict[bytes, bytes]) -> np.ndarray | None:
    """The curve, from the tag that takes precedence in the PNG specification."""
    if cicp := tags.get(b"cICP"):
        if cicp == _DISPLAY_P3_CICP:
            # Other formats can say the same with a profile.
            metadata.icc = metadata.icc or pyvips.Operation.call("profile_load", "p3")
        elif cicp != _SRGB_CICP and not metadata.icc:
            metadata.colour_tag = "cICP"
        return colour.curve_of_cicp(cicp)
    if metadata.icc:
        return colour.curve_of_profile(metadata.icc)
    if b"sRGB" in tags:
        return None
    if b"cHRM" in tags and not np.allclose(
        struct.unpack(">8I", tags[b"cHRM"]), _SRGB_CHROMATICITIES, atol=200
    ):
        metadata.colour_tag = "cHRM"
    exponent = 100_000 / (int.from_bytes(tags.get(b"gAMA", b""), "big") or 45_455)
    if abs(exponent - 2.2) > 0.05:
        metadata.colour_tag = "gAMA"
    return colour.curve_of_gamma(exponent)


def _read_text(metadata: Metadata, kind: bytes, body: bytes) -> None:
    keyword, _, rest = body.partition(b"\0")
    profile = (
        keyword.removeprefix(_RAW_PROFILE).lower() if keyword.startswith(_RAW_PROFILE) else b""
    )
    if keyword != _XMP and profile not in (b"exif", b"app1", b"xmp", b"iptc", b"8bim"):
        # Thumb:: keys describe the old file, for a desktop's cache of thumbnails.
        if not keyword.startswith(b"Thumb::"):
            metadata.keep_native(_chunk(kind, body), "text")
        return
    try:
        data = _text(kind, rest)
        # A blank line, a name and a length come before the hexadecimal digits.
        data = bytes.fromhex(data.split(b"\n", 3)[3].decode()) if profile else data
    except (zlib.error, ValueError, IndexError):
        metadata.left_out.append("damaged text")
        return
    if profile in (b"", b"xmp"):
        metadata.xmp = data
    elif profile in (b"exif", b"app1"):
        metadata.exif = metadata.exif or data.removeprefix(exif.PREFIX)
    elif data.startswith(b"\x1c"):
        metadata.iptc = data
    else:
        photoshop.read_into(metadata, data)


def _text(kind: bytes, rest: bytes) -> bytes:
    """`rest` follows the keyword."""
    if kind == b"tEXt":
        return rest
    text = rest[1:] if kind == b"zTXt" else rest[2:].split(b"\0", 2)[2]
    if kind == b"iTXt" and not rest[0]:
        return text
    inflater = zlib.decompressobj()
    text = inflater.decompress(text, _MOST_TEXT_BYTES)
    if not inflater.eof:
        raise ValueError
    return text


def write(plain: BinaryIO, metadata: Metadata, target: BinaryIO) -> list[str]:
    """Copy a PNG that has no metadata but its profile, and add the rest."""
    target.write(plain.read(_HEADER_BYTES))
    target.writelines(metadata.native)
    if metadata.exif:
        target.write(_chunk(b"eXIf", metadata.exif))
    if metadata.xmp:
        target.write(_chunk(b"iTXt", _XMP + bytes(5) + metadata.xmp))
    if resources := photoshop.with_iptc(metadata):
        text = f"\nIPTC profile\n{len(resources):8}\n{resources.hex(chr(10), -36)}\n".encode()
        target.write(_chunk(b"zTXt", _RAW_PROFILE + b"iptc\0\0" + zlib.compress(text)))
    shutil.copyfileobj(plain, target)
    return []


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
