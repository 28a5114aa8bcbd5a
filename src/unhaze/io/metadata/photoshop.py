"""Photoshop's image resources, which are also where JPEG and PNG keep IPTC records."""

from unhaze.io.metadata.record import Metadata

_SIGNATURE, _IPTC = b"8BIM", 0x0404
# Two kinds of thumbnail, and second copies of EXIF and XMP, which hold thumbnails of their own.
_STALE = 0x0409, 0x040C, 0x0422, 0x0423, 0x0424


def read_into(metadata: Metadata, resources: bytes) -> None:
    at = 0
    while resources.startswith(_SIGNATURE, at) and at + 12 <= len(resources):
        number = int.from_bytes(resources[at + 4 : at + 6], "big")
        # The name, with its length, and the data are each padded to an even size.
        start = at + 10 + (resources[at + 6] + 2) // 2 * 2
        size = int.from_bytes(resources[start - 4 : start], "big")
        data = resources[start : start + size]
        if number == _IPTC:
            metadata.iptc = metadata.iptc or data
        elif number not in _STALE:
            metadata.photoshop += resources[at:start] + data + bytes(size % 2)
        at = start + size + size % 2
    if resources[at:].strip(b"\0"):
        metadata.left_out.append("unreadable Photoshop settings")


def with_iptc(metadata: Metadata) -> bytes:
    if not (iptc := metadata.iptc):
        return metadata.photoshop
    head = _SIGNATURE + _IPTC.to_bytes(2, "big") + bytes(2) + len(iptc).to_bytes(4, "big")
    return head + iptc + bytes(len(iptc) % 2) + metadata.photoshop
