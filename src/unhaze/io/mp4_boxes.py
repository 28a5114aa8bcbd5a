"""The few MP4 and MOV boxes that FFmpeg reads or writes wrongly."""

import re
import struct
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

_ST3D = re.compile(b"\0\0\0\x0dst3d\0\0\0\0([\0-\2])")
_VEXU = re.compile(b"vexu(?=\0\0..(?:proj|eyes|pack|must))", re.DOTALL)
_UTF_8 = struct.pack(">II", 1, 0)


def st3d_direction(path: Path) -> str | None:
    """FFmpeg forgets what this box says when it goes on to read Apple's `vexu`."""
    with path.open("rb") as file:
        found = _ST3D.search(_read_moov(file)[1])
    return (None, "tb", "sbs")[ord(found[1])] if found else None


def blank_vexu(path: Path) -> None:
    """FFmpeg writes this box beside `st3d`, and then cannot tell how the eyes are packed."""
    _edit_moov(path, lambda moov: _VEXU.sub(b"free", moov) if _ST3D.search(moov) else moov)


def add_quicktime_keys(path: Path, tags: Mapping[str, str]) -> None:
    """Write a `meta` box at the end of `moov`, as phones do.

    FFmpeg's `use_metadata_tags` puts it inside `udta` instead, in place of the title and the cover.
    """
    keys = [_box(b"mdta", key.encode()) for key in tags]
    items = [
        _box(struct.pack(">I", number), _box(b"data", _UTF_8, value.encode()))
        for number, value in enumerate(tags.values(), 1)
    ]
    meta = _box(
        b"meta",
        _box(b"hdlr", bytes(8), b"mdta", bytes(14)),
        _box(b"keys", struct.pack(">II", 0, len(keys)), *keys),
        _box(b"ilst", *items),
    )
    _edit_moov(path, lambda moov: moov + meta)


def _box(name: bytes, *parts: bytes) -> bytes:
    content = b"".join(parts)
    return struct.pack(">I4s", 8 + len(content), name) + content


def _edit_moov(path: Path, edit: Callable[[bytes], bytes]) -> None:
    """For a file that FFmpeg has just written. `moov` is then last, and can grow."""
    with path.open("r+b") as file:
        start, moov = _read_moov(file)
        file.seek(start)
        file.write(_box(b"moov", edit(moov)))


def _read_moov(file: BinaryIO) -> tuple[int, bytes]:
    """Where the box starts, and what it holds."""
    start = 0
    while len(header := file.read(16)) == 16:
        size, name, large_size = struct.unpack(">I4sQ", header)
        size = large_size if size == 1 else size
        if size < 8 or start + size > file.seek(0, 2):
            break
        if name == b"moov":
            file.seek(start + 8)
            return start, file.read(size - 8)
        start = file.seek(start + size)
    return start, b""
