"""The file formats that unhaze reads and writes, and the ones that it turns away."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unhaze.core.errors import OutputError


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    loaders: tuple[str, ...]
    saver: str
    options: dict[str, Any]
    dtypes: tuple[str, ...]  # deepest last
    holds_alpha: bool = True


PNG = Format(
    "PNG",
    (".png",),
    ("pngload",),
    "pngsave",
    {"compression": 2, "filter": "up"},
    ("uint8", "uint16"),
)
JPEG = Format(
    "JPEG",
    (".jpg", ".jpeg", ".jpe", ".jfif", ".jfi", ".jif", ".jps", ".mpo"),
    ("jpegload", "uhdrload"),
    "jpegsave",
    {"Q": 95, "subsample_mode": "off"},
    ("uint8",),
    holds_alpha=False,
)
TIFF = Format(
    "TIFF",
    (".tif", ".tiff"),
    ("tiffload",),
    "tiffsave",
    {"compression": "deflate", "level": 2},
    ("uint8", "uint16", "float32", "float64"),
)
WEBP = Format(
    "WebP",
    (".webp",),
    ("webpload",),
    "webpsave",
    {"lossless": True, "exact": True, "effort": 0},
    ("uint8",),
)
FORMATS = (PNG, JPEG, TIFF, WEBP)
FORMAT_NAMES = "PNG, JPEG, TIFF or WebP"

# FFmpeg's names for the video files that are written.
CONTAINERS = {
    **dict.fromkeys((".mp4", ".m4v"), "mp4"),
    **dict.fromkeys((".mkv", ".mk3d"), "matroska"),
    **dict.fromkeys((".ts", ".mts", ".m2ts"), "mpegts"),
    ".mov": "mov",
    ".webm": "webm",
    ".avi": "avi",
}
# These are read too. Their results are Matroska, which holds the most kinds of sound.
_READ_ONLY_VIDEO = (
    ".3g2", ".3gp", ".asf", ".flv", ".mpeg", ".mpg", ".mxf", ".ogv", ".vob", ".wmv", ".y4m",
)  # fmt: skip

# Many of these would open as a TIFF or JPEG, but as a thumbnail or as half of the picture.
ADVICE_BY_SUFFIX = {
    **dict.fromkeys(
        (
            ".3fr",
            ".arw",
            ".cr2",
            ".cr3",
            ".dng",
            ".iiq",
            ".nef",
            ".nrw",
            ".orf",
            ".pef",
            ".raf",
            ".rw2",
            ".srw",
        ),
        "raw files are not read; export a 16-bit TIFF",
    ),
    **dict.fromkeys(
        (
            *(".avif", ".bmp", ".dpx", ".exr", ".gif", ".heic", ".heif", ".hif", ".jp2", ".jxl"),
            *(".pgm", ".pnm", ".ppm", ".psd", ".tga"),
        ),
        f"this format is not read; convert it to {FORMAT_NAMES}",
    ),
    **dict.fromkeys(
        (".bag", ".db3", ".mcap"),
        "ROS bags are not read; save its frames as pictures or a video",
    ),
}
_BY_SUFFIX = {suffix: format_ for format_ in FORMATS for suffix in format_.suffixes}


def is_video_name(path: Path) -> bool:
    return path.suffix.lower() in (*CONTAINERS, *_READ_ONLY_VIDEO)


def writable_name(path: Path) -> Path:
    """The name for a result that takes its source's."""
    return path.with_suffix(".mkv") if path.suffix.lower() in _READ_ONLY_VIDEO else path


def is_picture_name(path: Path) -> bool:
    """True also for pictures that we refuse, so that a folder never drops one in silence."""
    return path.suffix.lower() in _BY_SUFFIX or path.suffix.lower() in ADVICE_BY_SUFFIX


def format_to_write(path: Path) -> Format:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise OutputError(f"{path}: the extension must be that of {FORMAT_NAMES}")
    return _BY_SUFFIX[path.suffix.lower()]
