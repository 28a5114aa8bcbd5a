"""Reading a clip of one video track from end to end, and failing if some of it is missing."""

import math
from collections.abc import Callable, Iterator

import av

from unhaze.core.errors import InputError
from unhaze.io.clip import Clip
from unhaze.io.timeline import Timeline
from unhaze.io.truncation import lacks_bytes
from unhaze.io.video import Video, open_video

# Streams are interleaved loosely, so a clip is read from before its start until after its end.
_LEAD_S, _TAIL_S = 10.0, 1.0


class ClipReader:
    def __init__(self, video: Video, clip: Clip, origin_s: float) -> None:
        """The clip's times count from `origin_s`."""
        self._video, self._clip, self.origin_s = video, clip, origin_s
        self._start_s = origin_s + clip.start_s
        self._end_s = self._start_s + clip.duration_s
        self.notices: list[str] = []
        self._timeline = Timeline() if video.may_be_joined else None
        self._is_cut = lacks_bytes(video)
        # Where any stream ends, where this track ends, and up to where it has every frame.
        self._reached_s = self._track_end_s = self._intact_s = origin_s

    def holds(self, time_s: float) -> bool:
        # With no start, sound that leads the first frame is kept too.
        time_s += 1e-6
        return (time_s >= self._start_s or not self._clip.start_s) and time_s < self._end_s

    def shift(self, stream: av.stream.Stream) -> int:
        """A clip that starts part of the way in has its times counted from there."""
        return round(self._start_s / (stream.time_base or 1)) if self._clip.start_s else 0

    def frames(self, others: Callable[[av.Packet], None]) -> Iterator[av.VideoFrame]:
        """`others` is given the packets of every other stream."""
        # Opened afresh, since seeking back would miss any sound that comes before the first frame.
        with open_video(self._video.path, self._video.stream.index) as video:
            if self._is_cut and self._end_s == math.inf:
                # Find where it ends without decoding, so as to fail before the work and not after.
                for _ in self._packets(video, lambda _: None):
                    pass
                raise self._cut_short()
            if self._clip.start_s > _LEAD_S and not self._timeline:
                video.seek(self._start_s - video.start_s - _LEAD_S)
            decoded_s = self.origin_s
            for frame in video.decode(self._packets(video, others)):
                if frame.time >= self._end_s + _TAIL_S:
                    break
                decoded_s = max(decoded_s, frame.time)
                if self.holds(frame.time):
                    yield frame
            else:
                self._check_end(video, decoded_s)
        if video.damaged_packets and not self._is_cut:
            self.notices.append(f"damaged frames that were left out: {video.damaged_packets}")
        if self._timeline and self._timeline.joins:
            count = self._timeline.joins + 1
            self.notices.append(f"it is {count} recordings joined, whose times now run on")

    def _packets(self, video: Video, others: Callable[[av.Packet], None]) -> Iterator[av.Packet]:
        """This track's. Joined times cannot be sought, so those before the clip are passed over."""
        is_near = not self._timeline or self._clip.start_s <= _LEAD_S
        held: list[av.Packet] = []
        for packet in video.source.demux():
            if self._timeline:
                self._timeline.restamp(packet)
            self._note(packet)
            if packet.stream.index != video.stream.index:
                others(packet)
            elif is_near:
                yield packet
            else:
                held = [packet] if packet.is_keyframe else [*held, packet]
                if is_near := self._track_end_s >= self._start_s:
                    yield from held

    def _note(self, packet: av.Packet) -> None:
        # FFmpeg marks a packet that the file ends within, but in MPEG-TS also one at a join.
        self._is_cut |= packet.is_corrupt and self._video.container != "mpegts"
        if (stamp := packet.dts if packet.pts is None else packet.pts) is None:
            return
        tick_s = float(packet.time_base)
        end_s = (stamp + (packet.duration or 0)) * tick_s
        self._reached_s = max(self._reached_s, end_s)
        if packet.stream.index == self._video.stream.index:
            self._track_end_s = max(self._track_end_s, end_s)
            self._intact_s = (stamp if packet.dts is None else packet.dts) * tick_s

    def _check_end(self, video: Video, decoded_s: float) -> None:
        """A file may also have its full size and an end that was never written."""
        if video.damaged_packets and decoded_s + 1.5 / video.rate < self._track_end_s:
            self._is_cut, self._intact_s = True, min(self._intact_s, decoded_s)
        # MP4's chapters may outlast the film. A piped AVI and joined times give no true duration.
        if video.container not in ("mov", "avi") and not self._timeline:
            slack_s = min(0.1 * video.duration_s, 2) + max(2 / video.rate, 0.1)
            self._is_cut |= self._reached_s < video.duration_s - slack_s
        if self._is_cut and self._intact_s + 1e-6 < self._end_s:
            raise self._cut_short()

    def _cut_short(self) -> InputError:
        left_s = math.floor(100 * (self._intact_s - self._start_s)) / 100
        advice = f"; --duration {left_s:g} takes what is there" if left_s > 0 else ""
        at_s = max(self._intact_s - self.origin_s, 0)
        return InputError(f"{self._video.path}: is cut short at {at_s:.1f} s{advice}")
