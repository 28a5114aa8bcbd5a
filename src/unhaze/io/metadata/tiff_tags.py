"""TIFF directories as plain data, through tifftools, and EXIF blocks made of them."""

import io
import struct
from typing import Any, BinaryIO

import numpy as np

from unhaze.io.metadata import exif
from unhaze.io.metadata.record import DamagedTagsError

# A directory's tags by number. Each has a "datatype", and "data" or further "ifds".
Tags = dict[int, dict[str, Any]]

BYTE, ASCII, SHORT, LONG, UNDEFINED = 1, 2, 3, 4, 7
_GPS, _INTEROPERABILITY, _MAKER_NOTE = 34853, 40965, 37500
_DIRECTORIES = exif.EXIF_DIRECTORY, _GPS
# The tags of a first directory that describe the photograph rather than its pixels' layout: name,
# description, make, model, software, date, artist, computer, ratings, copyright, Windows's five
# text fields, and the EXIF and GPS directories.
DESCRIPTIVE = (
    *(269, 270, 271, 272, 305, 306, 315, 316, 18246, 18249, 33432),
    *range(40091, 40096),
    *(exif.EXIF_DIRECTORY, _GPS),
)
# Maker notes whose offsets count from their own start, so that they can be moved.
_MOVABLE_NOTES = (
    *(b"Apple iOS\0", b"FUJIFILM", b"Nikon\0\2", b"OLYMPUS\0", b"OM SYSTEM\0", b"PENTAX \0"),
)


class _WithBudget:
    """A file that can be read only a few times over. tifftools follows a circle of directories."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._bytes_left = file, 4 * file.seek(0, io.SEEK_END) + 1000

    def read(self, size: int) -> bytes:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise DamagedTagsError
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def read_directories(file: BinaryIO) -> list[dict[str, Any]]:
    """As tifftools gives them. Their pixels can be copied for as long as `file` is open."""
    import tifftools

    try:
        directories = tifftools.read_tiff(_WithBudget(file))["ifds"]
    except Exception as error:  # tifftools raises whatever a malformed tag happens to cause.
        raise DamagedTagsError from error
    if not directories:
        raise DamagedTagsError
    return [directory | {"path_or_fobj": file} for directory in directories]


def write_directories(directories: list[dict[str, Any]], file: BinaryIO) -> None:
    import tifftools

    try:
        tifftools.write_tiff(directories, file)
    except (tifftools.TifftoolsError, struct.error, LookupError, TypeError) as error:
        raise DamagedTagsError from error


def tag(datatype: int, data: Any) -> dict[str, Any]:
    return {"datatype": datatype, "data": data}


def numbers(tags: Tags, number: int, *default: int) -> list[int]:
    data = tags.get(number, {}).get("data")
    return data if data and isinstance(data, list) and isinstance(data[0], int) else list(default)


def text(tags: Tags, number: int) -> str:
    data = tags.get(number, {}).get("data")
    return data if isinstance(data, str) else ""


def raw(directory: dict[str, Any], number: int) -> bytes:
    """A block of bytes, whichever datatype a writer gave it."""
    found = directory["tags"].get(number, {})
    data = found.get("data", b"")
    if data and found["datatype"] == LONG:
        return np.array(data, ">u4" if directory["bigEndian"] else "<u4").tobytes()
    if isinstance(data, list):
        return bytes(data) if found["datatype"] == BYTE else b""
    return data.encode() if isinstance(data, str) else data


def movable(tags: Tags, left_out: list[str]) -> Tags:
    """A copy that can be written anywhere. What cannot is named in `left_out`."""
    copy: Tags = {}
    for number, found in tags.items():
        if number == _INTEROPERABILITY:  # It names the rules that a JPEG follows.
            continue
        if number in _DIRECTORIES and found.get("ifds") and found["ifds"][0]:
            inner = movable(found["ifds"][0][0]["tags"], left_out)
            copy[number] = {"datatype": LONG, "ifds": [[{"tags": inner}]]}
        elif "data" not in found or "ifds" in found or number in _DIRECTORIES:
            left_out.append(f"tag {number}")
        elif number != _MAKER_NOTE:
            copy[number] = tag(found["datatype"], found["data"])
        elif (note := raw({"tags": tags, "bigEndian": False}, number)).startswith(_MOVABLE_NOTES):
            copy[number] = tag(UNDEFINED, note)
        else:
            left_out.append("maker notes")
    return copy


def from_exif(block: bytes) -> Tags:
    # Some cameras end the block before the last directory's link to a next one.
    return read_directories(io.BytesIO(block + bytes(8)))[0]["tags"]


def to_exif(tags: Tags) -> bytes:
    file = io.BytesIO()
    write_directories([{"tags": tags}], file)
    block = bytearray(file.getvalue())
    # tifftools gives the offsets of directories a datatype that TIFF has and EXIF has not.
    for number, at in exif.entries(block):
        if number in _DIRECTORIES:
            struct.pack_into("<H", block, at + 2, LONG)
    return bytes(block)
