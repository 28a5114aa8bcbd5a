"""Reading video, through FFmpeg."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.stream import Disposition
from av.video.reformatter import Colorspace, VideoReformatter

from unhaze.core.errors import InputError
from unhaze.core.images import check_pixel_count
from unhaze.io.display_matrix import DisplayTransform
from unhaze.io.mp4_boxes import st3d_direction
from unhaze.io.packing import StereoTag

CONVERT_ADVICE = "convert it to side-by-side with a tool that decodes both views"
ANAGLYPH_ADVICE = "its eyes cannot be separated in colour, so get a side-by-side copy"
# FFmpeg's AVStereo3DType, and AVColorTransferCharacteristic for PQ and HLG.
_FLAT, _SIDE_BY_SIDE, _TOP_BOTTOM, _UNSPECIFIED = 0, 1, 2, 8
_HDR_CURVES, _UNSPECIFIED_MATRIX = (16, 18), 2
_MULTILAYER = 1 << 21


@contextmanager
def open_video(path: Path, index: int | None = None) -> Iterator["Video"]:
    """`index` is a stream's, and by default that of the one which a player would show."""
    try:
        # An open file, because FFmpeg would read a name as a URL or a pattern; and no protocol, so
        # that a playlist posing as a film fetches nothing.
        with (
            path.open("rb") as file,
            av.open(
                file, "r", options={"protocol_whitelist": ""}, metadata_errors="replace"
            ) as source,
        ):
            yield Video(path, source, index)
    except av.FFmpegError as error:
        raise InputError(f"{path}: is damaged, or is not a video ({error.strerror})") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


class Video:
    """One video track of a file."""

    def __init__(self, path: Path, source: av.container.InputContainer, index: int | None) -> None:
        self.path, self.source, self._reformatter = path, source, VideoReformatter()
        self.container = source.format.name.partition(",")[0]
        self.may_be_joined = av.format.Flags.ts_discont in av.format.Flags(source.format.flags)
        self.track_indices = [
            s.index for s in source.streams.video if not s.disposition & Disposition.attached_pic
        ]
        stream = source.streams.best("video") if index is None else source.streams[index]
        if stream and stream.index not in self.track_indices:
            stream = source.streams[self.track_indices[0]] if self.track_indices else None
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise InputError(f"{path}: holds no video that can be decoded")
        check_pixel_count(stream.width, stream.height, str(path))
        stream.thread_type = "AUTO"
        self.stream = stream
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self.seconds_a_tick = float(stream.time_base or 0)
        self.duration_s = (source.duration or 0) / av.time_base
        self.start_s = (stream.start_time or 0) * self.seconds_a_tick
        self.rate = float(stream.average_rate or stream.guessed_rate or 25)
        self.damaged_packets = 0

    @cached_property
    def first_frame(self) -> av.VideoFrame:
        return self.frame_near(0)

    @property
    def wraps(self) -> bool:
        """Whether it is tagged as a whole equirectangular sphere, whose side edges join."""
        mapping = self.first_frame.side_data.get("SPHERICAL")
        # The struct begins with its projection, and that one is 0.
        return mapping is not None and not any(bytes(mapping)[:4])

    @cached_property
    def display(self) -> DisplayTransform:
        return DisplayTransform.of(self.first_frame)

    def stereo_tag(self) -> StereoTag | None:
        """Raise InputError for a film whose two views cannot be had by splitting its frames."""
        frame, stream = self.first_frame, self.stream
        mode = stream.metadata.get("stereo_mode", "")
        side_data = frame.side_data.get("STEREO3D")
        kind, flags = struct.unpack_from("=2i", bytes(side_data)) if side_data else (_FLAT, 0)
        if frame.color_trc in _HDR_CURVES:
            raise InputError(f"{self.path}: is HDR; tone-map it to SDR first")
        if mode.startswith("anaglyph"):
            raise InputError(f"{self.path}: is an anaglyph; {ANAGLYPH_ADVICE}")
        is_mvc = mode.startswith("block") or stream.profile in ("Stereo High", "Multiview High")
        if is_mvc or stream.disposition & _MULTILAYER:
            name = "MVC" if is_mvc else "MV-HEVC"
            raise InputError(f"{self.path}: is {name}, of which one eye decodes; {CONVERT_ADVICE}")
        if kind in (_SIDE_BY_SIDE, _TOP_BOTTOM):
            return StereoTag("sbs" if kind == _SIDE_BY_SIDE else "tb", bool(flags & 1))
        if kind == _UNSPECIFIED and self.container == "mov":
            direction = st3d_direction(self.path)
            return StereoTag(direction, right_first=False) if direction else None
        if kind not in (_FLAT, _UNSPECIFIED):
            raise InputError(f"{self.path}: has interleaved eyes; {CONVERT_ADVICE}")
        return None

    def frames(self) -> Iterator[av.VideoFrame]:
        """From where the file stands."""
        return self.decode(self.source.demux(self.stream))

    def decode(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        """A damaged packet is passed over, as a player would."""
        next_pts = None
        for packet in packets:
            try:
                decoded = packet.decode()
            except av.InvalidDataError:
                self.damaged_packets += 1
                continue
            for frame in decoded:
                assert isinstance(frame, av.VideoFrame)
                # MPEG program streams stamp only some of their frames.
                if frame.pts is None:
                    frame.pts = frame.dts if next_pts is None else next_pts
                if frame.pts is None:
                    raise InputError(f"{self.path}: has no timestamps; remux it to MKV or MP4")
                next_pts = frame.pts + (
                    frame.duration or round(1 / self.rate / self.seconds_a_tick)
                )
                yield frame

    def seek(self, since_start_s: float) -> None:
        """Some containers land after the time, or off a key frame, so callers ask for earlier."""
        ticks = round((self.start_s + since_start_s) / self.seconds_a_tick)
        ticks = max(ticks, min(self.stream.start_time or 0, 0))
        try:
            self.source.seek(ticks, stream=self.stream)
        except av.PermissionError:
            # FFmpeg's -1: no key frame is that early.
            self.source.seek(ticks, stream=self.stream, backward=False)

    @staticmethod
    def matrix_of(frame: av.VideoFrame) -> int:
        """As in players, an untagged one is BT.709 from 720 lines up, and else BT.601."""
        if frame.colorspace != _UNSPECIFIED_MATRIX:
            return frame.colorspace
        return Colorspace.ITU709 if frame.height >= 720 else Colorspace.ITU601

    def frame_near(self, share: float) -> av.VideoFrame:
        """A key frame about `share` of the way through."""
        for lead_s in (0, 10, self.duration_s + 10) if share else (10,):
            self.seek(share * self.duration_s - lead_s)
            for frame in self.frames():
                return frame
        raise InputError(f"{self.path}: holds no video that can be decoded")

    def frame_at(self, pts: int) -> av.VideoFrame:
        for lead_s in (0, 2, 20, 2 * self.duration_s + 60):
            self.seek(pts * self.seconds_a_tick - self.start_s - lead_s)
            for frame in self.frames():
                if frame.pts == pts:
                    return frame
                # AVI stamps frames in the order of decoding, so one a little later proves nothing.
                if ((frame.pts or 0) - pts) * self.seconds_a_tick > 1:
                    break
        raise InputError(f"{self.path}: has no frame at {pts * self.seconds_a_tick:.3f} s")

    def to_rgb(self, frame: av.VideoFrame) -> np.ndarray:
        """H x W x 3 uint8, upright."""
        rgb = self._reformatter.reformat(
            frame, format="rgb24", src_colorspace=self.matrix_of(frame), interpolation="BICUBIC"
        )
        return np.ascontiguousarray(DisplayTransform.of(frame).shown(rgb.to_ndarray()))

    def glimpse(self, frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
        """A quick, aliased reduction to RGB."""
        return self._reformatter.reformat(
            frame, width, height, "rgb24", interpolation="POINT"
        ).to_ndarray()
