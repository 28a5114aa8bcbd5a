"""Copying a video file while its frames are changed, with all else that it holds."""

import mimetypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import av
from av.stream import Disposition

from unhaze.core.errors import InputError, OutputError
from unhaze.core.parallel import Background
from unhaze.io.atomic import atomic_write
from unhaze.io.clip import Clip
from unhaze.io.clip_reader import ClipReader
from unhaze.io.coding import trial_header
from unhaze.io.encoder import Encoder
from unhaze.io.formats import CONTAINERS
from unhaze.io.video import Video, open_video
from unhaze.io.video_tags import complete_tags, copy_labels

_MUXER_OPTIONS = {
    # Otherwise Matroska draws random identifiers, and no two runs give the same bytes.
    "fflags": "+bitexact",
    # FFmpeg counts MP4's boxes for stereo and 360-degree video as unofficial.
    "strict": "unofficial",
}
_BLU_RAY_CODECS = {"pcm_bluray", "hdmv_pgs_subtitle"}
_MPEG_TS_SOUND = (
    "aac", "aac_latm", "ac3", "dts", "eac3", "mp2", "mp3", "opus", "pcm_bluray", "s302m", "truehd",
)  # fmt: skip
_COVER_SUFFIXES = {"mjpeg": ".jpg", "png": ".png", "bmp": ".bmp"}


@contextmanager
def transcoding(videos: Sequence[Video], target: Path, clip: Clip) -> Iterator["Transcoder"]:
    """`videos` are the tracks of one file that are to change.

    `target` appears only if the block ends well. Call `finish` last in it.
    """
    if target.suffix.lower() not in CONTAINERS:
        raise OutputError(f"{target}: a video's extension must be one of {', '.join(CONTAINERS)}")
    with atomic_write(target) as temporary:
        container, options = CONTAINERS[target.suffix.lower()], _MUXER_OPTIONS.copy()
        if container == "mpegts" and _BLU_RAY_CODECS & set(
            map(_codec_name, videos[0].source.streams)
        ):
            options["mpegts_m2ts_mode"] = "1"
        output = av.open(f"file:{temporary.absolute()}", "w", container, container_options=options)
        try:
            with Background() as writer:
                yield Transcoder(videos, output, temporary, target, clip, writer)
        finally:
            with suppress(av.FFmpegError):
                output.close()


class Track:
    """One video stream on its way through."""

    def __init__(
        self, video: Video, reader: ClipReader, encoder: Encoder,
        others: Callable[[av.Packet], None], put: Callable[[Encoder, av.VideoFrame | None], None],
    ) -> None:  # fmt: skip
        self.video, self.reader, self.encoder = video, reader, encoder
        self._others, self._put = others, put
        self.last_pts: int | None = None

    def frames(self) -> Iterator[av.VideoFrame]:
        """The clip's frames, as planar YUV."""
        return map(self.encoder.planar, self.reader.frames(self._others))

    def write(self, frame: av.VideoFrame) -> None:
        pts = (frame.pts or 0) - self.reader.shift(self.video.stream)
        # AVI stamps frames in the order of decoding, which no encoder accepts.
        frame.pts = self.last_pts = pts if self.last_pts is None else max(pts, self.last_pts + 1)
        self._put(self.encoder, frame)


class Transcoder:
    def __init__(
        self, videos: Sequence[Video], output: av.container.OutputContainer, temporary: Path,
        target: Path, clip: Clip, writer: Background,
    ) -> None:  # fmt: skip
        """All that follows the header is written through `writer`, in order."""
        self._output, self._temporary, self._target = output, temporary, target
        self._video, self._clip, self._writer = videos[0], clip, writer
        self._container = output.format.name
        self.notices: list[str] = []
        self.tracks: list[Track] = []
        self._copies: dict[int, Any] = {}
        self._sounds: dict[int, Any] = {}  # the copies that are coded again
        self._last_dts: dict[int, int] = {}
        self._covers: list[av.Packet] = []
        with self._writing():
            for video in videos:
                encoder = Encoder(video, output, target, clip.lossless)
                copy_labels(video.stream, encoder.stream)
                reader = ClipReader(video, clip, self._video.start_s)
                # The other streams are copied as the first track is read.
                others = (lambda _: None) if self.tracks else self._copy
                self.tracks.append(Track(video, reader, encoder, others, self._put))
            for stream in self._video.source.streams:
                if all(stream.index != video.stream.index for video in videos):
                    self._keep(stream)
            output.metadata.update(self._video.source.metadata)
            output.set_chapters(list(self._chapters()))
            output.start_encoding()
            output.mux(self._covers)

    def finish(self) -> None:
        if all(track.last_pts is None for track in self.tracks):
            raise InputError(f"{self._video.path}: has no frames from {self._clip.start_s:g} s on")
        for track in self.tracks:
            self._put(track.encoder, None)
        self._writer.wait()
        with self._writing():
            for sound in self._sounds.values():
                self._output.mux(sound.encode())
            self._output.close()
        # A track with no frames cannot be read back, and may move those after it.
        videos = [track.video for track in takewhile(lambda t: t.last_pts is not None, self.tracks)]
        copied = [self._video.source.streams[index] for index in self._copies]
        if videos and (lost := complete_tags(self._temporary, self._container, videos, copied)):
            self._note_lost(", ".join(lost))
        for track in self.tracks:
            self.notices += track.encoder.notices + track.reader.notices

    def _keep(self, stream: Any) -> None:
        if stream.type == "data" and "timecode" in stream.metadata:
            # The muxer makes this track itself, from the label.
            self.tracks[0].encoder.stream.metadata["timecode"] = stream.metadata["timecode"]
        elif stream.disposition & Disposition.attached_pic:
            self._keep_cover(stream)
        elif _can_hold(self._container, stream):
            self._copies[stream.index] = self._add_copy(stream)
        elif stream.type == "audio" and stream.codec_context and self._container == "matroska":
            self._copies[stream.index] = self._sounds[stream.index] = self._add_flac(stream)
        else:
            self._note_lost(f"{stream.type} stream {stream.index}")

    def _keep_cover(self, stream: Any) -> None:
        """FFmpeg shows a cover as a video stream, which most muxers would write as a track."""
        suffix = _COVER_SUFFIXES.get(_codec_name(stream))
        is_one_picture = not stream.disposition & Disposition.timed_thumbnails
        if not (suffix and is_one_picture and self._container in ("matroska", "mp4")):
            self._note_lost(f"cover picture (stream {stream.index})")
            return
        with open_video(self._video.path) as video:
            picture = bytes(next(video.source.demux(stream.index)))
        if self._container == "matroska":
            name = stream.metadata.get("filename", f"cover{suffix}")
            attachment = self._output.add_attachment(name, mimetypes.types_map[suffix], picture)
            attachment.metadata.update(stream.metadata)
        else:
            packet: av.Packet = av.Packet(picture)
            packet.stream, packet.pts, packet.dts = self._add_copy(stream), 0, 0
            self._covers.append(packet)

    def _add_copy(self, stream: Any) -> Any:
        # `opaque` copies a codec that FFmpeg can read but not write.
        copy = self._output.add_stream_from_template(stream, opaque=True)
        copy_labels(stream, copy)
        return copy

    def _add_flac(self, stream: Any) -> Any:
        """For sound that cannot be copied, such as WMV's and 3GP's."""
        depth = "s32" if stream.format and stream.format.name.startswith("s32") else "s16"
        layout = f"{stream.channels}c" if "channels" in stream.layout.name else stream.layout
        flac = self._output.add_stream("flac", stream.rate, layout=layout, format=depth)
        copy_labels(stream, flac)
        self.notices.append(f"its {stream.name} sound is written as FLAC")
        return flac

    def _note_lost(self, what: str) -> None:
        self.notices.append(f"its {what} cannot be kept in {self._target.suffix}")

    def _put(self, encoder: Encoder, frame: av.VideoFrame | None) -> None:
        self._writer.put(partial(self._encode, encoder), frame)

    def _encode(self, encoder: Encoder, frame: av.VideoFrame | None) -> None:
        with self._writing():
            self._output.mux(encoder.encode(frame))

    def _copy(self, packet: av.Packet) -> None:
        pts = packet.dts if packet.pts is None else packet.pts
        index, reader = packet.stream.index, self.tracks[0].reader
        if index not in self._copies or pts is None:
            return
        if reader.holds(float(pts * packet.time_base)):
            shift = reader.shift(packet.stream)
            dts = (pts if packet.dts is None else packet.dts) - shift
            # A muxer refuses times that stand still or step back, and may count in milliseconds.
            if (
                index in self._last_dts
                and dts <= self._last_dts[index]
                and self._video.may_be_joined
            ):
                dts = self._last_dts[index] + round(0.001 / packet.time_base)
            packet.pts, packet.dts, self._last_dts[index] = max(pts - shift, dts), dts, dts
            if index in self._sounds:
                with suppress(av.InvalidDataError):  # passed over, as a player would
                    self._writer.put(partial(self._encode_sound, index), packet.decode())
            else:
                packet.stream = self._copies[index]
                self._writer.put(self._mux, packet)

    def _encode_sound(self, index: int, frames: list[Any]) -> None:
        with self._writing():
            for frame in frames:
                self._output.mux(self._sounds[index].encode(frame))

    def _mux(self, packet: av.Packet) -> None:
        with self._writing():
            self._output.mux(packet)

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


def _codec_name(stream: Any) -> str:
    return stream.codec_context.codec.canonical_name if stream.codec_context else ""


def _can_hold(container: str, stream: Any) -> bool:
    """Only the muxer knows, and only once it has tried."""
    # Data of a kind that FFmpeg does not know would be written under no name, or a wrong one.
    if stream.type == "data" and stream.name is None:
        return False
    # MPEG-TS takes any sound, but writes most kinds as nameless data.
    if container == "mpegts" and stream.type == "audio":
        return _codec_name(stream) in _MPEG_TS_SOUND
    return trial_header(container, stream) is not None
