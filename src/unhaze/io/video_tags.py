"""Carrying a video file's tags, and finding out from the written file which were lost."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unhaze.io.display_matrix import DisplayTransform
from unhaze.io.mp4_boxes import add_quicktime_keys, blank_vexu
from unhaze.io.video import Video, open_video

# Statistics that Matroska keeps, which would be stale.
_STALE = ("ENCODER", "DURATION", "BPS", "NUMBER_OF_", "_STATISTICS")
# These describe the container or the coding, and are no loss.
_TECHNICAL = (
    *_STALE, "MAJOR_BRAND", "MINOR_VERSION", "COMPATIBLE_BRANDS", "HANDLER_NAME", "VENDOR_ID",
    "SOFTWARE", "STEREO_MODE", "FILENAME", "MIMETYPE",
)  # fmt: skip
_SIDE_DATA_NAMES = {"SPHERICAL": "360-degree tag", "ICC_PROFILE": "ICC profile"}


def copy_labels(source: Any, target: Any) -> None:
    target.metadata.update(
        {k: v for k, v in source.metadata.items() if not k.upper().startswith(_STALE)}
    )
    target.disposition = source.disposition


def complete_tags(
    path: Path, container: str, videos: Sequence[Video], streams: Sequence[Any]
) -> list[str]:
    """Add to a finished file the tags that its muxer left out. Returns those that it cannot hold.

    Its first streams were made from `videos`, and `streams` are the others that were copied.
    """
    file_tags = _worth_keeping(videos[0].source.metadata)
    stream_tags = [_worth_keeping(s.metadata) for s in (*(v.stream for v in videos), *streams)]
    is_quicktime, lost = container in ("mp4", "mov"), []
    if is_quicktime and any(video.stereo_tag() for video in videos):
        blank_vexu(path)
    for index, video in enumerate(videos):
        if any((wanted := _frame_tags(video)).values()):
            with open_video(path, index) as written:
                found = _frame_tags(written)
            lost += [name for name, value in wanted.items() if value and found[name] != value]
    if file_tags or any(stream_tags):
        with open_video(path) as written:
            held = [written.source.metadata, *(s.metadata for s in written.source.streams)]
        missing = _missing(file_tags, held)
        if missing and is_quicktime:
            add_quicktime_keys(path, missing)
            missing = {}
        keys = [*missing, *(key for tags in stream_tags for key in _missing(tags, held))]
        lost += [f"tag {key}" for key in keys]
    return list(dict.fromkeys(lost))


def _frame_tags(video: Video) -> dict[str, object]:
    side_data = video.first_frame.side_data
    return {
        "rotation or mirroring": video.display != DisplayTransform() and video.display,
        "stereo tag": video.stereo_tag(),
        **{name: bytes(side_data.get(key) or b"") for key, name in _SIDE_DATA_NAMES.items()},
    }


def _worth_keeping(tags: Mapping[str, str]) -> dict[str, str]:
    return {
        key: value
        for key, value in tags.items()
        if value not in ("", "und") and not key.upper().startswith(_TECHNICAL)
    }


def _missing(tags: Mapping[str, str], held: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """A muxer may rename a tag, change its case, or write its value in another form."""
    keys = {key.upper() for labels in held for key in labels}
    values = {value for labels in held for value in labels.values() if len(value) > 3}
    return {k: v for k, v in tags.items() if k.upper() not in keys and v not in values}
