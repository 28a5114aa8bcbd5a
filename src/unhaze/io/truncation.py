"""Whether a video file is as long as its container says. FFmpeg takes any early end for the end."""

import os
import struct
from typing import BinaryIO

import av

from unhaze.io.video import Video

_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_TS_PACKET_BYTES, _TS_SYNC = 188, b"\x47"
_HEAD_BYTES = 1 << 16


def lacks_bytes(video: Video) -> bool:
    with video.path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        match video.container:
            case "mov":
                return _indexed_size(video.source) > size
            case "matroska":
                return _matroska_size(file.read(_HEAD_BYTES)) > size
            case "avi":
                return _riff_size(file) > size
            case "asf":
                return _asf_size(file.read(_HEAD_BYTES)) > size
            case "mpegts":
                return not _ends_with_whole_packets(file, size)
            case "flv":
                return not _ends_with_whole_tag(file, size)
            case "ogg":
                return _ogg_size(file, size) > size
            case "yuv4mpegpipe":
                return (size - len(file.readline())) % _y4m_frame_size(video.first_frame) != 0
    return False


def _indexed_size(source: av.container.InputContainer) -> int:
    last_entries = (s.index_entries[-1] for s in source.streams if len(s.index_entries))
    return max((entry.pos + entry.size for entry in last_entries), default=0)


def _matroska_size(head: bytes) -> int:
    """0 for a live recording, whose size is all ones."""
    _, _, rest = head.partition(_MATROSKA_SEGMENT)
    if not rest:
        return 0
    # The first set bit says how many bytes the number takes.
    length = 9 - rest[0].bit_length()
    ones = (1 << 7 * length) - 1
    size = int.from_bytes(rest[:length], "big") & ones
    return 0 if size == ones else len(head) - len(rest) + length + size


def _riff_size(file: BinaryIO) -> int:
    """A large AVI is several RIFF chunks. One that was written to a pipe has a size of all ones."""
    end = 0
    while len(header := file.read(8)) == 8:
        name, size = struct.unpack("<4sI", header)
        if name != b"RIFF" or size == 0xFFFFFFFF:
            break
        end = file.seek(size, os.SEEK_CUR)
        file.read(size & 1)
    return end


def _asf_size(head: bytes) -> int:
    properties = head.partition(_ASF_FILE_PROPERTIES)[2]
    is_broadcast = int.from_bytes(properties[72:76], "little") & 1
    return 0 if is_broadcast else int.from_bytes(properties[24:32], "little")


def _ogg_size(file: BinaryIO, size: int) -> int:
    """Where its last page ends. A page's header lists the sizes of its parts."""
    start = file.seek(max(size - _HEAD_BYTES, 0))
    before, mark, header = file.read().rpartition(b"OggS\0")
    parts = int.from_bytes(header[21:22], "big")
    return start + len(before) + 27 + parts + sum(header[22 : 22 + parts]) if mark else 0


def _y4m_frame_size(frame: av.VideoFrame) -> int:
    sample_bytes = 1 + (frame.format.components[0].bits > 8)
    return len(b"FRAME\n") + sample_bytes * sum(p.width * p.height for p in frame.planes)


def _ends_with_whole_tag(file: BinaryIO, size: int) -> bool:
    """An FLV tag gives its size before its data, and after it with the 11 bytes of its header."""
    file.seek(size - 4)
    tag_size = int.from_bytes(file.read(4), "big")
    file.seek(max(size - 4 - tag_size, 0))
    return int.from_bytes(file.read(4)[1:], "big") + 11 == tag_size


def _ends_with_whole_packets(file: BinaryIO, size: int) -> bool:
    """Blu-ray puts 4 bytes before each packet, and some receivers put 16 after it."""
    file.seek(max(size - _HEAD_BYTES, 0))
    tail = file.read()
    # Some cameras pad the file, which hides where the packets end.
    return not any(tail[-2 * _TS_PACKET_BYTES :]) or any(
        tail[-_TS_PACKET_BYTES - after :: -(before + _TS_PACKET_BYTES + after)][:3] == _TS_SYNC * 3
        for before, after in ((0, 0), (4, 0), (0, 16))
    )
