"""What PyAV does not say of how a stream is coded: whether without loss, and where chroma lies."""

import io
import re
from typing import Any

import av

from unhaze.io.video import Video, open_video

# Matroska's ChromaSitingHorz and ChromaSitingVert, and FFmpeg's names for their values.
_SITING_ELEMENTS = re.compile(b"\x55\xb7\x81([\x01\x02])\x55\xb8\x81([\x01-\x03])")
_SITINGS = (("topleft", "left", "bottomleft"), ("top", "center", "bottom"))


def trial_header(container: str, stream: Any) -> bytes | None:
    """An empty file with a copy of this stream. None if the container cannot hold it."""
    file = io.BytesIO()
    try:
        with av.open(file, "w", container) as trial:
            trial.add_stream_from_template(stream, opaque=True)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return None
    return file.getvalue()


def chroma_siting(video: Video) -> str:
    """PyAV has no attribute for it, but FFmpeg writes it into a Matroska header."""
    found = _SITING_ELEMENTS.search(trial_header("matroska", video.stream) or b"")
    return _SITINGS[ord(found[1]) - 1][ord(found[2]) - 1] if found else "unspecified"


def is_lossless(video: Video) -> bool:
    context = video.stream.codec_context
    if context.name == "hevc":
        # FFmpeg gives no quantiser for HEVC, but x265 records its settings.
        settings = video.first_frame.side_data.get("SEI_UNREGISTERED")
        return b" lossless " in (context.extradata or b"") + bytes(settings or b"")
    # Only H.264's 4:4:4 profiles have a lossless mode, whatever the chroma sampling.
    if context.name == "vp9" or (context.name == "h264" and "4:4:4" in (context.profile or "")):
        with open_video(video.path, video.stream.index) as probe:
            probe.stream.codec_context.options["export_side_data"] = "venc_params"
            parameters: Any = probe.first_frame.side_data.get("VIDEO_ENC_PARAMS")
            return parameters is not None and parameters.qp == 0
    return context.codec.lossless and not context.codec.lossy
