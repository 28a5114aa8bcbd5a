"""MPO and JPS: JPEG files with a segment that says how they hold two views."""

import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from unhaze.core.errors import InputError
from unhaze.io.atomic import atomic_write
from unhaze.io.metadata.exif import byte_order
from unhaze.io.metadata.jpeg import JPS, MPF, find_segment, listed_pictures, segments
from unhaze.io.packing import StereoTag

_DISPARITY_IMAGE = 0x020002
# The layouts and a flag of a JPS descriptor.
_DIRECTIONS, _ANAGLYPH, _LEFT_FIRST = {2: "sbs", 3: "tb"}, 4, 0x04
_HEAD_BYTES = 400_000


def holds_two_views(path: Path) -> bool:
    """A second picture of any other kind is a thumbnail, a gain map or a panorama's part."""
    try:
        with path.open("rb") as file:
            kinds = [entry[0] & 0xFFFFFF for _, entry in listed_pictures(file.read(_HEAD_BYTES))]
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
            at, end = find_segment(jpeg, MPF)
            view.write_bytes(jpeg[:at] + jpeg[end:])
        try:
            yield views
        except InputError as error:
            raise InputError(f"{path}: is truncated or damaged") from error


def join_views(views: Sequence[Path], original: Path, target: Path) -> None:
    """Write an MPO. Each view keeps its MPF segment, with its baseline and convergence."""
    left, right = (
        with_segment(view.read_bytes(), donor, MPF)
        for view, donor in zip(views, _views(original), strict=True)
    )
    start = find_segment(left, MPF)[0] + 8
    order, patched = byte_order(left[start:]), bytearray(left)
    places = [(len(left), 0), (len(right), len(left) - start)]
    # Any further entry is a thumbnail of the hazy picture, and is left empty.
    for number, (at, _) in enumerate(listed_pictures(left)):
        struct.pack_into(order + "2I", patched, at + 4, *(places[number] if number < 2 else (0, 0)))
    with atomic_write(target) as temporary:
        temporary.write_bytes(patched + right)


def jps_tag(path: Path) -> StereoTag | None:
    """How a JPEG's descriptor packs its views. With none, a JPS is made for crossed eyes."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    at, end = find_segment(head, JPS)
    # After the name come the descriptor's length, and then the eyes' separation.
    descriptor = head[at:end][4 + len(JPS) + 3 :][:3]
    if len(descriptor) < 3:
        return StereoTag("sbs", right_first=True) if path.suffix.lower() == ".jps" else None
    flags, layout, is_stereo = descriptor
    if not is_stereo or layout == _ANAGLYPH:
        return None
    if layout not in _DIRECTIONS:
        raise InputError(f"{path}: its views are interleaved; save them side by side")
    return StereoTag(_DIRECTIONS[layout], right_first=not flags & _LEFT_FIRST)


def with_segment(jpeg: bytes, donor: bytes, name: bytes) -> bytes:
    """`jpeg` with `donor`'s segment of that name, after its JFIF and EXIF segments."""
    start, end = find_segment(donor, name)
    if find_segment(jpeg, name)[0] or not start:
        return jpeg
    at = next(at for at, _ in segments(jpeg) if jpeg[at + 1] not in (0xE0, 0xE1))
    return jpeg[:at] + donor[start:end] + jpeg[at:]


def _views(path: Path) -> list[bytes]:
    content = path.read_bytes()
    start = find_segment(content, MPF)[0] + 8
    entries = [entry for _, entry in listed_pictures(content)][:2]
    return [content[offset and start + offset :][:size] for _, size, offset in entries]
