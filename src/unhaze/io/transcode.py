"""Copying a video file while its frames are changed, with all else that it holds."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import av

from unhaze.core.errors import InputError, OutputError
from unhaze.io.atomic import replacing
from unhaze.io.clip import Clip
from unhaze.io.formats import CONTAINERS
from unhaze.io.video import Video
from unhaze.io.yuv import LUMA_WEIGHTS, bare_copy

_PLANAR_YUV = re.compile(r"yuvj?4(20|22|44)p((10|12)le)?")
_LOSSLESS_CODECS = ("ffv1", "huffyuv", "ffvhuff", "utvideo", "rawvideo", "png")
# H.264's frame packing type, and the start of its message for each order of the eyes. x264 can
# write only the first, so the second is patched in.
_FRAME_PACKINGS = {
    "sbs": (3, b"\x06\x2d\x07\x81\x81", b"\x06\x2d\x07\x81\x82"),
    "tb": (4, b"\x06\x2d\x07\x82\x01", b"\x06\x2d\x07\x82\x02"),
}
# For each encoder, its options: as a rule, and for no loss.
ENCODERS = {
    "libx264": ({"crf": "17"}, {"qp": "0"}),
    "libx265": (
        {"crf": "19", "preset": "fast", "x265-params": "log-level=none"},
        {"x265-params": "log-level=none:lossless=1"},
    ),
    "libvpx-vp9": ({"crf": "22", "b": "0", "cpu-used": "4", "row-mt": "1"}, {"lossless": "1"}),
    "ffv1": ({"level": "3"}, {"level": "3"}),
}


@contextmanager
def transcoding(video: Video, target: Path, clip: Clip) -> Iterator["Transcoder"]:
    """`target` appears only if the block ends well. Call `finish` last in it."""
    if target.suffix.lower() not in CONTAINERS:
        raise OutputError(f"{target}: a video's extension must be one of {', '.join(CONTAINERS)}")
    with replacing(target) as temporary:
        output = av.open(f"file:{temporary.absolute()}", "w", CONTAINERS[target.suffix.lower()])
        try:
            yield Transcoder(video, output, target, clip)
        finally:
            with suppress(av.FFmpegError):
                output.close()


class Transcoder:
    def __init__(
        self, video: Video, output: av.container.OutputContainer, target: Path, clip: Clip
    ) -> None:
        self._video, self._output, self._target, self._clip = video, output, target, clip
        self.notices: list[str] = []
        self._durations: dict[int | None, int] = {}
        self._last_pts: int | None = None
        self._amendment: tuple[bytes, bytes] | None = None
        first = video.frame_near(0)
        if first.interlaced_frame:
            raise InputError(f"{video.path}: is interlaced; deinterlace it first")
        if any(component.is_alpha for component in first.format.components):
            raise InputError(
                f"{video.path}: has transparency, which would be lost; flatten it first"
            )
        self._size, self._format, self.matrix = (first.width, first.height), *self._planar(first)
        with self._writing():
            self._copies = {}
            for stream in video.source.streams:
                if stream.index == video.stream.index:
                    self._stream = self._add_video(first)
                elif self._can_hold(stream):
                    self._copies[stream.index] = _add_copy(output, stream)
                else:
                    kind = f"{stream.type} stream {stream.index}"
                    self.notices.append(f"its {kind} cannot be kept in {target.suffix}")
            output.metadata.update(video.source.metadata)
            output.set_chapters(list(self._chapters()))
            output.start_encoding()

    def frames(self) -> Iterator[av.VideoFrame]:
        """The clip's frames, as planar YUV. The other streams are copied on the way."""
        video, start_s = self._video, self._video.start_s + self._clip.start_s
        video.seek(self._clip.start_s - 10)
        for frame in video.frames(others=self._copy):
            if frame.time >= start_s + self._clip.duration_s + 1:
                return  # By now, the sound of the clip's last frames has come too.
            if (frame.width, frame.height) != self._size:
                raise InputError(f"{video.path}: changes size at {frame.time:.2f} s; cut it there")
            if self._is_in_clip(frame.time):
                is_usable = frame.format.name == self._format
                yield (
                    frame
                    if is_usable
                    else frame.reformat(format=self._format, dst_colorspace=self.matrix)
                )
        if video.damaged_packets:
            self.notices.append(
                f"frames that are damaged, and were left out: {video.damaged_packets}"
            )
        elif video.is_cut_short:
            self.notices.append("it ends sooner than it claims, and may be truncated")

    def write(self, frame: av.VideoFrame) -> None:
        pts = (frame.pts or 0) - self._shift(self._video.stream)
        # AVI stamps frames in the order of decoding, which no encoder accepts.
        frame.pts = self._last_pts = pts if self._last_pts is None else max(pts, self._last_pts + 1)
        frame.pict_type, self._durations[frame.pts] = (
            av.video.frame.PictureType.NONE,
            frame.duration,
        )
        # FFmpeg would see "right first" on the frame, and tell x264 to write no packing at all.
        self._encode(bare_copy(frame) if self._amendment else frame)

    def finish(self) -> None:
        if self._last_pts is None:
            raise InputError(f"{self._video.path}: has no frames from {self._clip.start_s:g} s on")
        self._encode(None)
        with self._writing():
            self._output.close()

    def _encode(self, frame: av.VideoFrame | None) -> None:
        with self._writing():
            for packet in self._stream.encode(frame):
                if self._amendment and packet.is_keyframe:
                    packet.update(bytes(packet).replace(*self._amendment, 1))
                packet.duration = self._durations.pop(packet.pts, packet.duration)
                self._output.mux(packet)

    def _copy(self, packet: av.Packet) -> None:
        if packet.stream.index not in self._copies or packet.pts is None:
            return
        if self._is_in_clip(float(packet.pts * packet.time_base)):
            shift = self._shift(packet.stream)
            packet.pts, packet.dts = (
                packet.pts - shift,
                packet.dts if packet.dts is None else packet.dts - shift,
            )
            packet.stream = self._copies[packet.stream.index]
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

    def _planar(self, frame: av.VideoFrame) -> tuple[str, int]:
        """The pixel format to work in, and its matrix."""
        layout, matrix = frame.format, Video.matrix_of(frame)
        if frame.colorspace not in LUMA_WEIGHTS and not layout.is_rgb:
            if matrix not in LUMA_WEIGHTS:
                raise InputError(
                    f"{self._video.path}: its colour matrix is unusual; convert it to BT.709"
                )
            self.notices.append(
                f"it names no colour matrix, so BT.{709 if matrix == 1 else 601} is assumed"
            )
        if _PLANAR_YUV.fullmatch(layout.name):
            return layout.name, matrix
        name = "yuv444p" + "10le" * (layout.components[0].bits > 8)
        self.notices.append(f"its {layout.name} pixels are written as {name}")
        return name, 1 if layout.is_rgb else matrix

    def _add_video(self, first: av.VideoFrame) -> av.VideoStream:
        source, container = self._video.stream, self._output.format.name
        is_lossless = self._clip.lossless or source.codec_context.name in _LOSSLESS_CODECS
        if container == "webm":
            encoder = "libvpx-vp9"
        elif is_lossless and container in ("matroska", "avi"):
            encoder = "ffv1"
        else:
            encoder = (
                "libx265"
                if source.codec_context.name == "hevc" or "12" in self._format
                else "libx264"
            )
        if (
            encoder.startswith("libx26")
            and "444" not in self._format
            and (first.width | first.height) & 1
        ):
            raise OutputError(
                f"{self._target}: H.264 and HEVC need even sides; write .mkv with --lossless"
            )

        rate, options = source.guessed_rate or source.average_rate, ENCODERS[encoder][is_lossless]
        stream: Any = self._output.add_stream(
            encoder, rate, options.copy(), time_base=source.time_base
        )
        context = stream.codec_context
        context.width, context.height = self._size
        context.pix_fmt, context.thread_type = self._format.replace("yuvj", "yuv"), "AUTO"
        converted = (
            first
            if first.format.name == self._format
            else first.reformat(format=self._format, dst_colorspace=self.matrix)
        )
        for name in ("color_range", "colorspace", "color_primaries", "color_trc"):
            setattr(context, name, getattr(converted, name))
        if source.sample_aspect_ratio:
            context.sample_aspect_ratio = source.sample_aspect_ratio
        if turn := first.side_data.get("DISPLAYMATRIX"):
            stream.set_display_matrix(struct.unpack("=9i", bytes(turn)))
        if encoder == "libx265" and container in ("mp4", "mov"):
            context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default.
        _copy_labels(source, stream)
        self._keep_stereo_tag(stream, first, encoder)
        return stream

    def _keep_stereo_tag(self, stream: av.VideoStream, first: av.VideoFrame, encoder: str) -> None:
        """Matroska takes it by name. In other containers, H.264 carries it in each key frame."""
        if tag := self._video.stereo_tag():
            if self._output.format.name in ("matroska", "webm"):
                stream.metadata["stereo_mode"] = tag.matroska_name
            elif encoder == "libx264":
                kind, left_first, right_first = _FRAME_PACKINGS[tag.direction]
                stream.codec_context.options["x264-params"] = f"frame-packing={kind}"
                self._amendment = (left_first, right_first) if tag.right_first else None
            else:
                self.notices.append("its stereo tag cannot be kept; write .mkv")
        if first.side_data.get("SPHERICAL"):
            self.notices.append("its 360-degree tag cannot be kept")

    def _can_hold(self, stream: Any) -> bool:
        """Only the muxer knows, and only once it has tried."""
        try:
            with av.open(io.BytesIO(), "w", self._output.format.name) as trial:
                _add_copy(trial, self._video.stream) if stream.type == "attachment" else None
                _add_copy(trial, stream)
                trial.start_encoding()
        except (av.FFmpegError, ValueError):
            return False
        return True

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OutputError(f"{self._target}: cannot be written: {error.strerror}") from error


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
