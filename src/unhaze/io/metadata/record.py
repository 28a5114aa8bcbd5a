"""What a picture file holds besides its pixels."""

from dataclasses import dataclass, field
from typing import Any


class DamagedTagsError(Exception):
    """TIFF or EXIF tags cannot be parsed."""


@dataclass
class Metadata:
    icc: bytes = b""
    exif: bytes = b""  # laid out as a TIFF, with no prefix
    xmp: bytes = b""
    iptc: bytes = b""  # IIM records
    photoshop: bytes = b""  # image resources, less the IPTC records
    pixels_per_mm: tuple[float, float] = (1.0, 1.0)
    resolution_unit: str = "in"
    # The segments, chunks or tags that only the same format can hold, and what to call them.
    native: list[Any] = field(default_factory=list)
    native_names: list[str] = field(default_factory=list)
    # Names of what no result can keep.
    left_out: list[str] = field(default_factory=list)
    # The name of a native tag without which the colours would change.
    colour_tag: str = ""

    def keep_native(self, item: Any, name: str = "") -> None:
        """An item with no name is not worth a notice."""
        self.native.append(item)
        self.native_names += [name] if name else []
