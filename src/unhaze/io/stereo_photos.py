"""MPO and JPS: JPEG files with a segment that says how they hold two views."""

import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from unhaze.core.errors import InputError
from unhaze.io.atomic import atomic_write

_MPF, _JPS = b"MPF\0", b"_JPSJPS_"
_ENTRIES_TAG, _DISPARITY_IMAGE = 0xB002, 0x020002
_HEAD_BYTES = 400_000


def holds_two_views(path: Path) -> bool:
    """A second picture of any other kind is a thumbnail, a gain map or a panorama's part."""
    try:
        with path.open("rb") as file:
            kinds = [entry[0] & 0xFFFFFF for _, entry in _entries(file.read(_HEAD_BYTES))]
    except (OSError, struct.error):
        return False
    if kinds.count(_DISPARITY_IMAGE) > 2:
        raise InputError(f"{path}: holds more than two views; save the two that you want")
    return kinds[1:2] == [_DISPARITY_IMAGE]


@contextmanager
def views_as_files(path: Path) -> Iterator[list[Path]]:
    """An MPO's two views, as temporary, plain JPEG files."""
    with tempfile.TemporaryDirectory() as folder:
        views = [Path(folder, f"{eye}.jpg") for eye in ("left", "right")]
        for view, jpeg in zip(views, _views(path), strict=True):
            at, end = _find(jpeg, _MPF)
            view.write_bytes(jpeg[:at] + jpeg[end:])
        try:
            yield views
        except InputError as error:
            raise InputError(f"{path}: is truncated or damaged") from error


def join_views(views: Sequence[Path], original: Path, target: Path) -> None:
    """Write an MPO. Each view keeps its MPF segment, with its baseline and convergence."""
    left, right = (
        with_segment(view.read_bytes(), donor, _MPF)
        for view, donor in zip(views, _views(original), strict=True)
    )
    start = _find(left, _MPF)[0] + 8
    order, patched = _byte_order(left, start), bytearray(left)
    places = [(len(left), 0), (len(right), len(left) - start)]
    # Any further entry is a thumbnail of the hazy picture, and is left empty.
    for number, (at, _) in enumerate(_entries(left)):
        struct.pack_into(order + "2I", patched, at + 4, *(places[number] if number < 2 else (0, 0)))
    with atomic_write(target) as temporary:
        temporary.write_bytes(patched + right)


def copy_jps_segment(original: Path, result: Path) -> None:
    if original.suffix.lower() == ".jps":
        result.write_bytes(with_segment(result.read_bytes(), original.read_bytes(), _JPS))


def with_segment(jpeg: bytes, donor: bytes, name: bytes) -> bytes:
    """`jpeg` with `donor`'s segment of that name, after its JFIF and EXIF segments."""
    start, end = _find(donor, name)
    if _find(jpeg, name)[0] or not start:
        return jpeg
    at = next(at for at, _ in _segments(jpeg) if jpeg[at + 1] not in (0xE0, 0xE1))
    return jpeg[:at] + donor[start:end] + jpeg[at:]


def _views(path: Path) -> list[bytes]:
    content = path.read_bytes()
    start = _find(content, _MPF)[0] + 8
    entries = [entry for _, entry in _entries(content)][:2]
    return [content[offset and start + offset :][:size] for _, size, offset in entries]


def _segments(jpeg: bytes) -> Iterator[tuple[int, int]]:
    at = 2
    while (
        jpeg.startswith(b"\xff\xd8")
        and jpeg[at : at + 1] == b"\xff"
        and jpeg[at + 1 : at + 2] != b"\xda"
    ):
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
        yield at, end
        at = end


def _find(jpeg: bytes, name: bytes) -> tuple[int, int]:
    return next(((at, end) for at, end in _segments(jpeg) if jpeg.startswith(name, at + 4)), (0, 0))


def _byte_order(jpeg: bytes, start: int) -> str:
    return "<" if jpeg.startswith(b"II", start) else ">"


def _entries(jpeg: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Where each picture's entry lies, and its attributes, size and offset (CIPA DC-007)."""
    if not (segment := _find(jpeg, _MPF)[0]):
        return
    start = segment + 8
    order = _byte_order(jpeg, start)
    directory = start + struct.unpack_from(order + "I", jpeg, start + 4)[0]
    for number in range(struct.unpack_from(order + "H", jpeg, directory)[0]):
        tag, _, length, offset = struct.unpack_from(
            order + "2H2I", jpeg, directory + 2 + 12 * number
        )
        if tag == _ENTRIES_TAG:
            for at in range(start + offset, start + offset + length, 16):
                yield at, struct.unpack_from(order + "3I", jpeg, at)
            return
