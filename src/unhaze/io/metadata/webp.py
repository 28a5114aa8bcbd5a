"""The chunks of a WebP file."""

import struct
from typing import BinaryIO

import pyvips

from unhaze.io.metadata import exif
from unhaze.io.metadata.record import Metadata

_HEADER_BYTES = 12
# Each chunk's flag in the VP8X chunk.
_EXIF_FLAG, _XMP_FLAG, _ALPHA_FLAG = 0x08, 0x04, 0x10


def blob(image: pyvips.Image, name: str) -> bytes:
    return image.get(name) if image.get_typeof(name) else b""


def read(image: pyvips.Image) -> Metadata:
    block = blob(image, "exif-data").removeprefix(exif.PREFIX)
    return Metadata(exif=block, xmp=blob(image, "xmp-data"))


def write(plain: BinaryIO, metadata: Metadata, target: BinaryIO) -> list[str]:
    """Copy a lossless WebP that has no metadata but its profile, and add the rest."""
    chunks = bytearray(plain.read()[_HEADER_BYTES:])
    if metadata.exif or metadata.xmp:
        if not chunks.startswith(b"VP8X"):
            chunks[:0] = _extended_header(chunks)
        for kind, flag, body in (
            (b"EXIF", _EXIF_FLAG, metadata.exif),
            (b"XMP ", _XMP_FLAG, metadata.xmp),
        ):
            if body:
                chunks[8] |= flag
                chunks += _chunk(kind, body)
    target.write(b"RIFF" + struct.pack("<I", len(chunks) + 4) + b"WEBP")
    target.write(chunks)
    return ["IPTC"] * bool(metadata.iptc) + ["Photoshop settings"] * bool(metadata.photoshop)


def _extended_header(lossless: bytearray) -> bytes:
    """A VP8L chunk starts with a signature, each side less 1 in 14 bits, and a bit for alpha."""
    [fields] = struct.unpack_from("<I", lossless, 9)
    sides = ((fields >> shift & 0x3FFF).to_bytes(3, "little") for shift in (0, 14))
    return _chunk(b"VP8X", struct.pack("<I", _ALPHA_FLAG * (fields >> 28 & 1)) + b"".join(sides))


def _chunk(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)
