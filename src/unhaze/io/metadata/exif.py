"""EXIF blocks, changed in place.

Libraries that write a block anew move the maker note. Most makers' notes hold offsets from the
start of the block, which then point at nothing.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress

PREFIX = b"Exif\0\0"
EXIF_DIRECTORY = 34665
_ORIENTATION, _X_RESOLUTION, _WIDTH, _HEIGHT = 274, 282, 40962, 40963
# Where a thumbnail starts and how long it is: as a JPEG, or as one strip of pixels.
_THUMBNAIL_TAGS = (513, 514), (273, 279)
_SHORT, _ENTRY_BYTES = 3, 12
_JPEG = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xe0-\xef\xfe].*?(?:\xff\xd9|\Z)", re.DOTALL)


def byte_order(block: bytes | bytearray) -> str:
    return "<" if block.startswith(b"II") else ">"


def entries(block: bytes | bytearray, directory: int | None = None) -> Iterator[tuple[int, int]]:
    """Each entry's tag and place. The default is the first directory."""
    order = byte_order(block)
    if directory is None:
        [directory] = struct.unpack_from(order + "I", block, 4)
    [count] = struct.unpack_from(order + "H", block, directory)
    for at in range(directory + 2, directory + 2 + _ENTRY_BYTES * count, _ENTRY_BYTES):
        yield struct.unpack_from(order + "H", block, at)[0], at


def has_resolution(exif: bytes) -> bool:
    with suppress(struct.error):
        return _X_RESOLUTION in dict(entries(exif))
    return False


def refreshed(exif: bytes, width: int, height: int) -> bytes:
    """The block for an upright picture of that size, with no thumbnail."""
    block = bytearray(without_jpegs(exif))
    # What lies past a break in a block cannot be read by others either.
    with suppress(struct.error):
        first = dict(entries(block))
        _set(block, first.get(_ORIENTATION), 1)
        if first:
            _unlink_thumbnail(block, max(first.values()) + _ENTRY_BYTES)
        if EXIF_DIRECTORY in first:
            details = dict(entries(block, _number(block, first[EXIF_DIRECTORY])))
            _set(block, details.get(_WIDTH), width)
            _set(block, details.get(_HEIGHT), height)
    return bytes(block)


def without_jpegs(block: bytes) -> bytes:
    """With zeros for any JPEG, such as the previews that makers hide in their notes."""

    def blanked(found: re.Match[bytes]) -> bytes:
        # Without a table and a scan, the match is by chance, in other data.
        is_jpeg = b"\xff\xdb\0" in found[0] and b"\xff\xda\0" in found[0]
        return bytes(len(found[0])) if is_jpeg else found[0]

    return _JPEG.sub(blanked, block)


def _unlink_thumbnail(block: bytearray, link: int) -> None:
    [directory] = struct.unpack_from(byte_order(block) + "I", block, link)
    block[link : link + 4] = bytes(4)
    with suppress(struct.error):
        second = dict(entries(block, directory)) if directory else {}
        for tags in _THUMBNAIL_TAGS:
            if all(tag in second for tag in tags):
                start, length = (_number(block, second[tag]) for tag in tags)
                if start > directory:
                    block[start : start + length] = bytes(len(block[start : start + length]))


def _layout(block: bytearray, entry: int) -> str:
    order = byte_order(block)
    return order + ("H" if struct.unpack_from(order + "H", block, entry + 2) == (_SHORT,) else "I")


def _number(block: bytearray, entry: int) -> int:
    return struct.unpack_from(_layout(block, entry), block, entry + 8)[0]


def _set(block: bytearray, entry: int | None, number: int) -> None:
    if entry is not None:
        struct.pack_into(_layout(block, entry), block, entry + 8, number)
