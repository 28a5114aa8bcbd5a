"""Coding frames again as their source had them: depth, colour tags, turn, times and stereo tag."""

import re
import struct
from pathlib import Path
from typing import Any

import av

from unhaze.core.errors import InputError, OutputError
from unhaze.io.video import Video
from unhaze.io.yuv import LUMA_WEIGHTS, bare_copy

_PLANAR_YUV = re.compile(r"yuvj?4(20|22|44)p((10|12)le)?")
_LOSSLESS_CODECS = ("ffv1", "huffyuv", "ffvhuff", "utvideo", "rawvideo", "png")
_BT709 = 1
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


class Encoder:
    """Adds a video stream to `output`."""

    def __init__(
        self, video: Video, output: av.container.OutputContainer, target: Path, lossless: bool
    ) -> None:
        self._video, self._container = video, output.format.name
        self.notices: list[str] = []
        self._durations: dict[int | None, int] = {}
        self._amendment: tuple[bytes, bytes] | None = None
        first, source = video.frame_near(0), video.stream
        self._size = first.width, first.height
        self._format, self.matrix = self._working_format(first)

        lossless = lossless or source.codec_context.name in _LOSSLESS_CODECS
        codec = self._codec(lossless)
        if (
            codec.startswith("libx")
            and "444" not in self._format
            and (first.width | first.height) & 1
        ):
            raise OutputError(
                f"{target}: H.264 and HEVC need even sides; write .mkv with --lossless"
            )
        rate, options = source.guessed_rate or source.average_rate, CODECS[codec][lossless].copy()
        self.stream: Any = output.add_stream(codec, rate, options, time_base=source.time_base)
        self._describe(self.planar(first), codec)
        self._keep_stereo_tag(first, codec)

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
        packets = self.stream.encode(frame)
        for packet in packets:
            if self._amendment and packet.is_keyframe:
                packet.update(bytes(packet).replace(*self._amendment, 1))
            packet.duration = self._durations.pop(packet.pts, packet.duration)
        return packets

    def _working_format(self, frame: av.VideoFrame) -> tuple[str, int]:
        """A planar YUV pixel format, and its matrix."""
        path, layout, matrix = self._video.path, frame.format, Video.matrix_of(frame)
        if frame.interlaced_frame:
            raise InputError(f"{path}: is interlaced; deinterlace it first")
        if any(component.is_alpha for component in layout.components):
            raise InputError(f"{path}: has transparency, which would be lost; flatten it first")
        if layout.is_rgb:
            matrix = _BT709
        elif matrix not in LUMA_WEIGHTS:
            raise InputError(f"{path}: its colour matrix is unusual; convert it to BT.709")
        elif matrix != frame.colorspace:
            standard = 709 if matrix == _BT709 else 601
            self.notices.append(f"it names no colour matrix, so BT.{standard} is assumed")
        if _PLANAR_YUV.fullmatch(layout.name):
            return layout.name, matrix
        name = "yuv444p" + "10le" * (layout.components[0].bits > 8)
        self.notices.append(f"its {layout.name} pixels are written as {name}")
        return name, matrix

    def _codec(self, lossless: bool) -> str:
        if self._container == "webm":
            return "libvpx-vp9"
        if lossless and self._container in ("matroska", "avi"):
            return "ffv1"
        is_hevc = self._video.stream.codec_context.name == "hevc"
        return "libx265" if is_hevc or self._format.endswith("12le") else "libx264"

    def _describe(self, first: av.VideoFrame, codec: str) -> None:
        context = self.stream.codec_context
        context.width, context.height = self._size
        context.pix_fmt, context.thread_type = self._format.replace("yuvj", "yuv"), "AUTO"
        for name in ("color_range", "colorspace", "color_primaries", "color_trc"):
            setattr(context, name, getattr(first, name))
        if pixel_aspect := self._video.stream.sample_aspect_ratio:
            context.sample_aspect_ratio = pixel_aspect
        if turn := first.side_data.get("DISPLAYMATRIX"):
            self.stream.set_display_matrix(struct.unpack("=9i", bytes(turn)))
        if codec == "libx265" and self._container in ("mp4", "mov"):
            context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default.

    def _keep_stereo_tag(self, first: av.VideoFrame, codec: str) -> None:
        """Matroska takes it by name. In other containers, H.264 carries it in each key frame."""
        if tag := self._video.stereo_tag():
            if self._container in ("matroska", "webm"):
                self.stream.metadata["stereo_mode"] = tag.matroska_name
            elif codec == "libx264":
                kind, left_first, right_first = _FRAME_PACKINGS[tag.direction]
                self.stream.codec_context.options["x264-params"] = f"frame-packing={kind}"
                self._amendment = (left_first, right_first) if tag.right_first else None
            else:
                self.notices.append("its stereo tag cannot be kept; write .mkv")
        if first.side_data.get("SPHERICAL"):
            self.notices.append("its 360-degree tag cannot be kept")
