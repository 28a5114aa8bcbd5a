"""One clock for recordings that were joined end to end, each of which counts from its own start."""

from fractions import Fraction

import av

# As in the ffmpeg program, a longer gap is a new recording and not a pause.
_LONGEST_GAP_S = 10
# Streams are interleaved loosely, so each reaches a join at its own time.
_MOST_LAG_S = 2
# A smaller step back is a slip of one stream's clock, unless another has just met a join.
_MOST_JITTER_S = 0.25


class Timeline:
    """Give it every packet of a file, in order. All streams move alike, so sound keeps in step."""

    def __init__(self) -> None:
        self.joins = 0
        self._latest_offset_s = Fraction(0)
        self._reached_s: Fraction | None = None
        # For each stream: the joins that it has passed, its offset, and its last packet's times.
        self._streams: dict[int, tuple[int, Fraction, Fraction, Fraction]] = {}

    def restamp(self, packet: av.Packet) -> None:
        if packet.dts is None:
            return
        tick_s, index = packet.time_base, packet.stream.index
        stamp_s = packet.dts * tick_s
        is_steady = packet.stream.type in ("audio", "video")
        joins, offset_s = self.joins, self._latest_offset_s
        if is_steady and index in self._streams:
            joins, offset_s = self._follow(stamp_s, *self._streams[index])

        shift = round(offset_s / tick_s)
        packet.dts += shift
        packet.pts = None if packet.pts is None else packet.pts + shift
        if is_steady:
            end_s = stamp_s + offset_s + (packet.duration or 0) * tick_s
            self._streams[index] = joins, offset_s, stamp_s + offset_s, end_s
            self._reached_s = end_s if self._reached_s is None else max(self._reached_s, end_s)

    def _follow(
        self, stamp_s: Fraction, joins: int, offset_s: Fraction, last_s: Fraction, end_s: Fraction
    ) -> tuple[int, Fraction]:
        assert self._reached_s is not None
        jitter_s = _MOST_JITTER_S if joins == self.joins else 0
        if last_s - jitter_s <= stamp_s + offset_s <= end_s + _LONGEST_GAP_S:
            return joins, offset_s
        if abs(stamp_s + self._latest_offset_s - self._reached_s) > _MOST_LAG_S or (
            joins == self.joins and stamp_s + offset_s < last_s
        ):
            self.joins += 1
            self._latest_offset_s = self._reached_s - stamp_s
        return self.joins, max(self._latest_offset_s, end_s - stamp_s)
