"""Coding frames again as their source had them: depth, colour tags, turn, times and 3D tags."""

import re
from pathlib import Path
from typing import Any

import av
from av.codec.context import Flags

from unhaze.core.errors import InputError, OutputError
from unhaze.io.coding import chroma_siting, is_lossless
from unhaze.io.display_matrix import display_matrix
from unhaze.io.video import Video
from unhaze.io.yuv import LUMA_WEIGHTS, bare_copy

_PLANAR_YUV = re.compile(r"yuvj?4(20|22|44)p((10|12)le)?")
_BT709, _FULL_RANGE = 1, 2
_ENCODERS = {"h264": "libx264", "hevc": "libx265", "vp9": "libvpx-vp9"}
# H.264's frame packing type, and the start of its message for each order of the eyes. x264 can
# write only the first, so the second is patched in.
_FRAME_PACKINGS = {
    "sbs": (3, b"\x06\x2d\x07\x81\x81", b"\x06\x2d\x07\x81\x82"),
    "tb": (4, b"\x06\x2d\x07\x82\x01", b"\x06\x2d\x07\x82\x02"),
}
# For each codec, its options: as a rule, and for no loss.
CODECS = {
    "libx264": ({"crf": "17"}, {"qp": "0"}),
    "libx265": (
        {"crf": "19", "preset": "fast", "x265-params": "log-level=none"},
        {"x265-params": "log-level=none:lossless=1"},
    ),
    "libvpx-vp9": ({"crf": "22", "b": "0", "cpu-used": "4", "row-mt": "1"}, {"lossless": "1"}),
    "ffv1": ({"level": "3"}, {"level": "3"}),
}


def check_codable(video: Video) -> None:
    """Raise InputError if its frames could not be changed and coded again as they are."""
    path, frame = video.path, video.first_frame
    video.stereo_tag()
    if frame.interlaced_frame:
        raise InputError(f"{path}: is interlaced; deinterlace it first")
    if any(component.is_alpha for component in frame.format.components):
        raise InputError(f"{path}: has transparency, which would be lost; flatten it first")
    if not frame.format.is_rgb and Video.matrix_of(frame) not in LUMA_WEIGHTS:
        raise InputError(f"{path}: its colour matrix is unusual; convert it to BT.709")


class Encoder:
    """Adds a video stream to `output`, for a video that has passed `check_codable`."""

    def __init__(
        self, video: Video, output: av.container.OutputContainer, target: Path, lossless: bool
    ) -> None:
        self._video, self._container = video, output.format.name
        self.notices: list[str] = []
        self._durations: dict[int | None, int] = {}
        self._frame_count = 0
        self._amendment: tuple[bytes, bytes] | None = None
        first, source = video.first_frame, video.stream
        self._size = first.width, first.height
        self._format, self.matrix = self._working_format(first)

        lossless, siting = lossless or is_lossless(video), chroma_siting(video)
        codec = self._codec(lossless, siting)
        if (
            codec.startswith("libx")
            and "444" not in self._format
            and (first.width | first.height) & 1
        ):
            raise OutputError(
                f"{target}: H.264 and HEVC need even sides; write .mkv with --lossless"
            )
        rate, options = source.guessed_rate or source.average_rate, CODECS[codec][lossless].copy()
        options["chroma_sample_location"] = siting
        inherits = codec == self._own_codec and self._has_header_tags()
        self.stream: Any = (
            self._add_like_source(output, rate, options)
            if inherits
            else output.add_stream(codec, rate, options, time_base=source.time_base)
        )
        self._describe(self.planar(first), codec)
        self._keep_stereo_tag(codec)
        if inherits:
            self.stream.codec_context.open()

    def planar(self, frame: av.VideoFrame) -> av.VideoFrame:
        if (frame.width, frame.height) != self._size:
            raise InputError(
                f"{self._video.path}: changes size at {frame.time:.2f} s; cut it there"
            )
        if frame.format.name == self._format:
            return frame
        return frame.reformat(format=self._format, dst_colorspace=self.matrix)

    def encode(self, frame: av.VideoFrame | None) -> list[av.Packet]:
        """None gives the packets that are still held."""
        if frame:
            frame.pict_type = av.video.frame.PictureType.NONE
            self._durations[frame.pts] = frame.duration
            # FFmpeg would see "right first" on the frame, and tell x264 to write no packing at all.
            frame = bare_copy(frame) if self._amendment else frame
            self._frame_count += 1
        packets = self.stream.encode(frame)
        for packet in packets:
            if self._amendment and packet.is_keyframe:
                packet.update(bytes(packet).replace(*self._amendment, 1))
            # x265 gives wild decoding times to a clip that is too short to reorder.
            if frame is None and self._frame_count <= 2:
                packet.dts = packet.pts
            packet.duration = self._durations.pop(packet.pts, packet.duration)
        return packets

    def _working_format(self, frame: av.VideoFrame) -> tuple[str, int]:
        """A planar YUV pixel format, and its matrix."""
        layout, matrix = frame.format, Video.matrix_of(frame)
        if layout.is_rgb:
            matrix = _BT709
        elif matrix != frame.colorspace:
            standard = 709 if matrix == _BT709 else 601
            self.notices.append(f"it names no colour matrix, so BT.{standard} is assumed")
        if _PLANAR_YUV.fullmatch(layout.name):
            return layout.name, matrix
        name = "yuv444p" + "10le" * (layout.components[0].bits > 8)
        self.notices.append(f"its {layout.name} pixels are written as {name}")
        return name, matrix

    @property
    def _own_codec(self) -> str | None:
        return _ENCODERS.get(self._video.stream.codec_context.name)

    def _codec(self, lossless: bool, siting: str) -> str:
        first = self.planar(self._video.first_frame)
        if self._container == "webm":
            return "libvpx-vp9"
        if self._own_codec and self._has_header_tags():
            return self._own_codec
        # FFV1 leaves colour tags to the container, and AVI has none. H.264 carries its own.
        needs_tags = (
            first.color_range == _FULL_RANGE
            or Video.matrix_of(av.VideoFrame(2, first.height)) != self.matrix
            or siting not in ("left", "unspecified")
        )
        if lossless and (
            self._container == "matroska" or (self._container == "avi" and not needs_tags)
        ):
            return "ffv1"
        # FFmpeg has no AVI tag for HEVC.
        is_hevc = self._own_codec == "libx265" and self._container != "avi"
        return "libx265" if is_hevc or self._format.endswith("12le") else "libx264"

    def _has_header_tags(self) -> bool:
        """Whether it has a 360-degree tag or a stereo box that this container can hold too."""
        if self._video.first_frame.side_data.get("SPHERICAL"):
            return self._container in ("mp4", "mov", "matroska", "webm")
        return self._container == "mp4" and bool(self._video.stereo_tag())

    def _add_like_source(
        self, output: av.container.OutputContainer, rate: Any, options: dict[str, str]
    ) -> Any:
        """PyAV passes on a header's tags only with all else in it, so the rest is set back."""
        stream = output.add_stream_from_template(self._video.stream, opaque=False)
        context = stream.codec_context
        context.framerate, context.bit_rate = rate, 0
        context.extradata = None
        context.flags = Flags.global_header | Flags.closed_gop
        # To x264 a profile is a ceiling, and the source's may be too low.
        context.options = options | ({"profile": "high444"} if context.name == "libx264" else {})
        return stream

    def _describe(self, first: av.VideoFrame, codec: str) -> None:
        context = self.stream.codec_context
        context.width, context.height = self._size
        context.pix_fmt, context.thread_type = self._format.replace("yuvj", "yuv"), "AUTO"
        for name in ("color_range", "colorspace", "color_primaries", "color_trc"):
            setattr(context, name, getattr(first, name))
        if pixel_aspect := self._video.stream.sample_aspect_ratio:
            context.sample_aspect_ratio = pixel_aspect
        if matrix := display_matrix(self._video.first_frame):
            self.stream.set_display_matrix(matrix)
        if codec == "libx265" and self._container in ("mp4", "mov"):
            context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default.

    def _keep_stereo_tag(self, codec: str) -> None:
        """Matroska takes it by name. In other containers, H.264 carries it in each key frame."""
        if tag := self._video.stereo_tag():
            if self._container in ("matroska", "webm"):
                self.stream.metadata["stereo_mode"] = tag.matroska_name
            elif codec == "libx264":
                kind, left_first, right_first = _FRAME_PACKINGS[tag.direction]
                self.stream.codec_context.options["x264-params"] = f"frame-packing={kind}"
                self._amendment = (left_first, right_first) if tag.right_first else None
