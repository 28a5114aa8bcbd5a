"""Copying a video file while its frames are changed, with all else that it holds."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import av

from unhaze.core.errors import InputError, OutputError
from unhaze.core.parallel import Background
from unhaze.io.atomic import atomic_write
from unhaze.io.clip import Clip
from unhaze.io.encoder import Encoder
from unhaze.io.formats import CONTAINERS
from unhaze.io.video import Video, open_video

# Streams are interleaved loosely, so a clip is read from before its start until after its end.
_LEAD_S, _TAIL_S = 10.0, 1.0


@contextmanager
def transcoding(video: Video, target: Path, clip: Clip) -> Iterator["Transcoder"]:
    """`target` appears only if the block ends well. Call `finish` last in it."""
    if target.suffix.lower() not in CONTAINERS:
        raise OutputError(f"{target}: a video's extension must be one of {', '.join(CONTAINERS)}")
    with atomic_write(target) as temporary:
        # Otherwise Matroska draws random identifiers, and no two runs give the same bytes.
        container, repeatable = CONTAINERS[target.suffix.lower()], {"fflags": "+bitexact"}
        output = av.open(
            f"file:{temporary.absolute()}", "w", container, container_options=repeatable
        )
        try:
            with Background() as writer:
                yield Transcoder(video, output, target, clip, writer)
        finally:
            with suppress(av.FFmpegError):
                output.close()


class Transcoder:
    def __init__(
        self, video: Video, output: av.container.OutputContainer, target: Path, clip: Clip,
        writer: Background,
    ) -> None:  # fmt: skip
        """All that follows the header is written through `writer`, in order."""
        self._video, self._output, self._target, self._clip = video, output, target, clip
        self._writer = writer
        self._last_pts: int | None = None
        self._copies: dict[int, Any] = {}
        with self._writing():
            self._encoder = Encoder(video, output, target, clip.lossless)
            self.matrix, self.notices = self._encoder.matrix, self._encoder.notices
            _copy_labels(video.stream, self._encoder.stream)
            for stream in video.source.streams:
                if stream.type == "data" and "timecode" in stream.metadata:
                    # The muxer makes this track itself, from the label.
                    self._encoder.stream.metadata["timecode"] = stream.metadata["timecode"]
                elif stream.index != video.stream.index:
                    self._keep(stream)
            output.metadata.update(video.source.metadata)
            output.set_chapters(list(self._chapters()))
            output.start_encoding()

    def frames(self) -> Iterator[av.VideoFrame]:
        """The clip's frames, as planar YUV. The other streams are copied on the way."""
        end_s = self._video.start_s + self._clip.start_s + self._clip.duration_s
        # Opened afresh, since seeking back would miss any sound that comes before the first frame.
        with open_video(self._video.path) as video:
            if self._clip.start_s > _LEAD_S:
                video.seek(self._clip.start_s - _LEAD_S)
            for frame in video.frames(others=self._copy):
                if frame.time >= end_s + _TAIL_S:
                    return
                if self._is_in_clip(frame.time):
                    yield self._encoder.planar(frame)
        if video.damaged_packets:
            self.notices.append(f"damaged frames that were left out: {video.damaged_packets}")
        elif video.is_cut_short:
            self.notices.append("it ends sooner than it claims, and may be truncated")

    def write(self, frame: av.VideoFrame) -> None:
        pts = (frame.pts or 0) - self._shift(self._video.stream)
        # AVI stamps frames in the order of decoding, which no encoder accepts.
        frame.pts = self._last_pts = pts if self._last_pts is None else max(pts, self._last_pts + 1)
        self._writer.put(self._encode, frame)

    def finish(self) -> None:
        if self._last_pts is None:
            raise InputError(f"{self._video.path}: has no frames from {self._clip.start_s:g} s on")
        self._writer.put(self._encode, None)
        self._writer.wait()
        with self._writing():
            self._output.close()

    def _keep(self, stream: Any) -> None:
        if _can_hold(self._output.format.name, stream):
            self._copies[stream.index] = _add_copy(self._output, stream)
        else:
            kind = f"{stream.type} stream {stream.index}"
            self.notices.append(f"its {kind} cannot be kept in {self._target.suffix}")

    def _encode(self, frame: av.VideoFrame | None) -> None:
        with self._writing():
            self._output.mux(self._encoder.encode(frame))

    def _copy(self, packet: av.Packet) -> None:
        pts = packet.dts if packet.pts is None else packet.pts
        if packet.stream.index not in self._copies or pts is None:
            return
        if self._is_in_clip(float(pts * packet.time_base)):
            shift = self._shift(packet.stream)
            packet.pts, packet.dts = (
                pts - shift,
                (pts if packet.dts is None else packet.dts) - shift,
            )
            packet.stream = self._copies[packet.stream.index]
            self._writer.put(self._mux, packet)

    def _mux(self, packet: av.Packet) -> None:
        with self._writing():
            self._output.mux(packet)

    def _is_in_clip(self, time_s: float) -> bool:
        since_s = time_s - self._video.start_s - self._clip.start_s + 1e-6
        # With no start, sound that leads the first frame is kept too.
        return (since_s >= 0 or not self._clip.start_s) and since_s < self._clip.duration_s

    def _shift(self, stream: Any) -> int:
        """A clip that starts part of the way in has its times counted from there."""
        start_s = self._clip.start_s and self._video.start_s + self._clip.start_s
        return round(start_s / stream.time_base)

    def _chapters(self) -> Iterator[Any]:
        for chapter in self._video.source.chapters():
            shift = round(self._clip.start_s / (chapter["time_base"] or 1))
            start, end = max(chapter["start"] - shift, 0), chapter["end"] - shift
            if end > 0 and start * (chapter["time_base"] or 1) < self._clip.duration_s:
                yield chapter | {"start": start, "end": end}

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OutputError(f"{self._target}: cannot be written: {error.strerror}") from error


def _can_hold(container: str, stream: Any) -> bool:
    """Only the muxer knows, and only once it has tried."""
    # Data of a kind that FFmpeg does not know would be written under no name, or a wrong one.
    if stream.type == "data" and stream.name is None:
        return False
    try:
        with av.open(io.BytesIO(), "w", container) as trial:
            _add_copy(trial, stream)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


def _add_copy(output: av.container.OutputContainer, stream: Any) -> Any:
    # `opaque` copies a codec that FFmpeg can read but not write.
    copy = output.add_stream_from_template(stream, opaque=True)
    _copy_labels(stream, copy)
    return copy


def _copy_labels(source: Any, target: Any) -> None:
    """Less the statistics that Matroska keeps, which would be stale."""
    stale = ("ENCODER", "DURATION", "BPS", "NUMBER_OF_", "_STATISTICS")
    target.metadata.update(
        {k: v for k, v in source.metadata.items() if not k.upper().startswith(stale)}
    )
    target.disposition = source.disposition
