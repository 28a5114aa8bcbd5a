import pytest

from unhaze import InputError, Stream
from unhaze.core.clock import FrameClock


@pytest.mark.parametrize(
    "stamps", [[1_700_000_000 * 10**9], [1.7e12], [0, 33_333_333], [4e10, 4e10 + 1e8]]
)
def test_stamps_in_nanoseconds_are_an_error(photo, stamps):
    stream = Stream(method="dcp")
    for stamp in stamps[:-1]:
        stream.process(photo, time_s=stamp)
    with pytest.raises(InputError, match="must be in seconds"):
        stream.process(photo, time_s=stamps[-1])


def test_seconds_pass_though_the_clock_is_set_or_pauses():
    clock = FrameClock()
    for stamp in 12, 12.1, 1.7e9, 1.7e9 + 0.1, 1.7e9 + 3600, 5:
        assert (clock.read(stamp), clock.notices) == (stamp, ())


def test_stamps_that_may_be_milliseconds_get_a_notice(photo):
    stream = Stream(method="dcp")
    results = [stream.process(photo, time_s=stamp) for stamp in (0, 33, 67)]
    assert "is time_s in seconds?" in results[-1].notices[-1]
