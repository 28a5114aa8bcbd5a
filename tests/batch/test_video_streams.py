"""Every stream and tag of a video is dehazed, carried or named, and a short read is an error."""

import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from film import pack
from helpers import dehazed_frame, files_in, psnr

import unhaze

X264 = {"preset": "ultrafast", "crf": "8"}
X265 = {"preset": "ultrafast", "x265-params": "log-level=none:bframes=0"}
ST3D = b"\0\0\0\x0dst3d\0\0\0\0\2"


@pytest.fixture(scope="module")
def pair(scene):
    return [np.ascontiguousarray(view[20::3, :640:2]) for view in scene.foggy]


@pytest.fixture(scope="module")
def small(pair):
    return np.ascontiguousarray(pair[0][:144, :176])


def make(
    path, *tracks, count=2, codec="libx264", form="yuv420p", options=None, sound=None, start=0,
    extras=None, muxer=None,
):  # fmt: skip
    """A still picture for each track, at 25 frames a second. `extras` may return packets."""
    options = {"libx264": X264, "libx265": X265}.get(codec, {}) if options is None else options
    with av.open(path, "w", container_options=muxer) as output:
        streams = [
            output.add_stream(codec, 25, options, height=len(p), width=p.shape[1], pix_fmt=form)
            for p in tracks
        ]
        audio = sound and output.add_stream(sound, 32000, layout="mono", bit_rate=64000)
        output.mux((extras and extras(output, streams[-1])) or [])
        for number in range(start, start + count):
            for stream, pixels in zip(streams, tracks, strict=True):
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format=form)
                frame.pts, frame.time_base = number, Fraction(1, 25)
                output.mux(stream.encode(frame))
            if audio:
                tone = np.int16(9000 * np.sin(np.arange(1280) * np.pi / 32))
                samples = av.AudioFrame.from_ndarray(tone[None], "s16", "mono")
                samples.sample_rate, samples.pts = 32000, 1280 * number
                output.mux(audio.encode(samples))
        for stream in filter(None, [*streams, audio]):
            output.mux(stream.encode())


def decoded(path, **which):
    with av.open(path) as film:
        return list(film.decode(**which or {"video": 0}))


def seen(path, track=0):
    return decoded(path, video=track)[0].to_ndarray(format="rgb24", interpolation="BICUBIC")


def said(result):
    assert result.code == 0, result.errors
    return " ".join(result.errors)


def add_boxes(path, boxes, after=b"avcC"):
    """Into the sample entry of an MP4 whose index is last."""
    content = bytearray(Path(path).read_bytes())
    moov = content.rindex(b"moov")
    entry = content.index(b"stsd", moov) + 12
    outer = [content.index(n, moov) - 4 for n in b"moov trak mdia minf stbl stsd".split()]
    end = content.index(after, entry) - 4
    end += struct.unpack_from(">I", content, end)[0]
    for start in (*outer, entry):
        struct.pack_into(
            ">I", content, start, struct.unpack_from(">I", content, start)[0] + len(boxes)
        )
    Path(path).write_bytes(content[:end] + boxes + content[end:])


def box(name, *parts):
    return struct.pack(">I", 8 + sum(map(len, parts))) + name + b"".join(parts)


@pytest.mark.parametrize("order", [1, -1])
def test_one_stream_an_eye_is_dehazed_as_a_pair(cli, pair, order):
    make("a.avi", *pair[::order], form="yuv444p")
    assert f"stream {int(order < 0)} is taken as the left eye" in said(cli("remove", "a.avi"))
    for track, result in enumerate(unhaze.dehaze_pair(*pair)[::order]):
        assert psnr(seen("a_dehazed.avi", track), result.image) > 30


@pytest.mark.parametrize("width", [320, 200])
def test_unrelated_tracks_are_each_dehazed(cli, pair, width):
    views = pair[0], pair[1][:, ::-1][:, :width].copy()
    make("a.mkv", *views, form="yuv444p")
    assert "eye" not in said(cli("remove", "a.mkv", "--lossless"))
    for track in (0, 1):
        assert psnr(seen("a_dehazed.mkv", track), dehazed_frame(seen("a.mkv", track))) > 38


def test_a_track_that_cannot_be_dehazed_is_copied_and_named(cli, small):
    def overlay(output, _):
        stream = output.add_stream("ffv1", 25, width=16, height=16, pix_fmt="bgra")
        return stream.encode(av.VideoFrame.from_ndarray(np.ones((16, 16, 4), "u1"), "bgra"))

    make("a.mkv", small, extras=overlay)
    assert "stream 1 is not dehazed, as it has transparency" in said(cli("remove", "a.mkv"))
    assert np.array_equal(seen("a_dehazed.mkv", 1), seen("a.mkv", 1))


@pytest.mark.parametrize("turns", range(4))
def test_a_mirrored_video_is_dehazed_as_it_is_shown(cli, small, turns):
    stored = np.rot90(small[:, ::-1], -turns).copy()
    make(
        "a.mp4",
        stored,
        form="yuv444p",
        extras=lambda _, v: v.set_display_rotation(90 * turns, True),
    )
    assert "cannot" not in said(cli("remove", "a.mp4", "--lossless", "-o", "b.mp4"))
    before, after = (np.rot90(seen(name), turns)[:, ::-1] for name in ("a.mp4", "b.mp4"))
    assert psnr(after, dehazed_frame(before)) > 42
    matrices = {bytes(decoded(name)[0].side_data["DISPLAYMATRIX"]) for name in ("a.mp4", "b.mp4")}
    assert len(matrices) == 1


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.avi", {"codec": "mjpeg", "form": "yuvj420p"}),
        ("a.mp4", {"options": {"x264-params": "colormatrix=bt709"}}),
        ("a.mp4", {"codec": "libx265"}),
    ],
)
def test_avi_shows_the_same_colours(cli, small, name, settings):
    make(name, small, **settings)
    said(cli("remove", name, "--strength", 0, "-o", "b.avi"))
    assert decoded("b.avi")[0].colorspace == decoded(name)[0].colorspace
    assert np.array_equal(seen("b.avi"), seen(name))


@pytest.mark.parametrize(
    ("suffix", "codec", "muxer"),
    [
        (".mp4", "libx264", {"movflags": "faststart"}),
        (".mp4", "libx264", {"movflags": "frag_every_frame+empty_moov+skip_trailer"}),
        *((suffix, "libx264", None) for suffix in (".mkv", ".avi", ".ts", ".m2ts", ".flv")),
        (".wmv", "wmv2", None),
        (".y4m", "rawvideo", None),
    ],
)
def test_a_video_that_is_cut_short_is_an_error(cli, small, suffix, codec, muxer):
    name, options = f"a{suffix}", {"g": "1", "qmax": "3"}
    make(name, small[:64, :64].copy(), count=30, codec=codec, options=options, muxer=muxer)
    said(cli("remove", name, "--start", 1.1, "-o", "whole.mkv"))
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[: len(content) * 93 // 100])
    for arguments in ((), ("--start", 1, "--duration", 9)):
        result = cli("remove", name, "-o", "b.mkv", *arguments)
        assert (result.code, files_in(".")) == (1, [name, "whole.mkv"])
        assert "is cut short at 1." in result.errors[-1]
    said(cli("remove", name, "-o", "b.mkv", "--start", 1, "--duration", 0.04))
    assert len(decoded("b.mkv")) == 1


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_video_whose_end_was_never_written_is_an_error(cli, small, suffix):
    muxer = {"movflags": "faststart"} if suffix == ".mp4" else None
    make(f"a{suffix}", small, count=12, options={"g": "1"}, muxer=muxer)
    content = Path(f"a{suffix}").read_bytes()
    Path(f"a{suffix}").write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    result = cli("remove", f"a{suffix}")
    assert (result.code, "is cut short" in result.errors[-1]) == (1, True)


@pytest.mark.parametrize(
    ("name", "codec", "options", "is_lossless"),
    [
        ("a.mp4", "libx264", {"qp": "0"}, True),
        ("a.mp4", "libx264", {"qp": "9"}, False),
        ("a.mp4", "libx265", {"x265-params": "log-level=none:bframes=0:lossless=1"}, True),
        ("a.mp4", "libx265", X265, False),
        ("a.webm", "libvpx-vp9", {"lossless": "1"}, True),
        ("a.avi", "magicyuv", {}, True),
    ],
)
def test_a_lossless_source_gives_a_lossless_result(cli, small, name, codec, options, is_lossless):
    make(name, small[::2, ::2].copy(), count=1, codec=codec, form="yuv444p", options=options)
    said(cli("remove", name, "-o", f"b{name}"))
    said(cli("remove", name, "-o", "exact.mkv", "--lossless"))
    assert np.array_equal(seen(f"b{name}"), seen("exact.mkv")) == is_lossless


@pytest.mark.parametrize(("codec", "header"), [("libx264", b"avcC"), ("libx265", b"hvcC")])
def test_stereo_and_360_degree_boxes_are_kept_or_named(cli, small, codec, header):
    make("a.mp4", pack([small[:64, :128]] * 2, "sbs"), codec=codec)
    pose, bounds = (
        box(b"prhd", bytes(4), struct.pack(">3i", 30 << 16, 0, 0)),
        box(b"equi", bytes(20)),
    )
    add_boxes(
        "a.mp4", ST3D + box(b"sv3d", box(b"svhd", bytes(5)), box(b"proj", pose, bounds)), header
    )
    before = decoded("a.mp4")[0].side_data
    for name in ("b.mp4", "b.mkv"):
        assert "cannot" not in said(cli("remove", "a.mp4", "-o", name, "--lossless"))
        after = decoded(name)[0].side_data
        assert bytes(after["SPHERICAL"]) == bytes(before["SPHERICAL"])
        assert bytes(after["STEREO3D"])[:8] == bytes(before["STEREO3D"])[:8]
    assert ST3D in Path("b.mp4").read_bytes()
    assert "360-degree tag cannot be kept in .ts" in said(cli("remove", "a.mp4", "-o", "b.ts"))


def test_the_edges_of_a_360_degree_video_still_join(cli, small):
    wrapped = np.hstack([small, small[::-1], small[:, ::-1]])
    steps = []
    for boxes in (
        b"",
        box(
            b"sv3d",
            box(b"svhd", bytes(5)),
            box(b"proj", box(b"prhd", bytes(16)), box(b"equi", bytes(20))),
        ),
    ):
        make("a.mp4", wrapped)
        add_boxes("a.mp4", boxes)
        assert cli("remove", "a.mp4", "--lossless", "--layout", "2d", "--overwrite").code == 0
        after = np.float32(decoded("a_dehazed.mp4")[-1].to_ndarray(format="rgb24"))
        steps.append(np.abs(after[:, 0] - after[:, -1]).mean())
    assert steps[1] < 0.5 * steps[0]


def test_a_dark_video_is_not_taken_for_fewer_bits(cli, small):
    make("a.mp4", small // 8)
    assert cli("remove", "a.mp4").code == 0


def test_a_stereo_box_is_read_beside_apples(cli, small):
    make("a.mp4", small)
    add_boxes("a.mp4", ST3D + box(b"vexu", box(b"eyes", box(b"stri", bytes(4), b"\3"))))
    assert "sbs (by its tag)" in said(cli("remove", "a.mp4"))


def test_a_phones_tags_are_kept_or_named(cli, small):
    tags = {
        "com.apple.quicktime.location.ISO6709": "+60.1+024.9/",
        "com.apple.quicktime.make": "Äpple",
        "com.android.version": "14",
        "title": "Sumu",
    }

    def label(output, video):
        output.metadata.update(tags)
        video.set_display_rotation(90)

    make("a.mov", small, extras=label, muxer={"movflags": "use_metadata_tags"})
    for name in ("b.mov", "b.mp4", "b.mkv"):
        assert "cannot" not in said(cli("remove", "a.mov", "-o", name))
        with av.open(name) as film:
            kept = {key.lower(): value for key, value in film.metadata.items()}
        assert [kept[key.lower()] for key in tags] == list(tags.values())
    notice = cli("remove", "a.mov", "-o", "b.avi").errors[-2:]
    assert all(word in " ".join(notice) for word in ("rotation", "quicktime.make", "kept in .avi"))


def test_a_cover_stays_a_cover(cli, small):
    png = av.CodecContext.create("png", "w")
    png.height, png.width, png.pix_fmt = *small.shape[:2], "rgb24"
    cover = bytes(png.encode(av.VideoFrame.from_ndarray(small, "rgb24"))[0])
    make(
        "a.mkv",
        small,
        count=3,
        extras=lambda o, _: o.add_attachment("c.png", "image/png", cover) and [],
    )
    for source, name in (("a.mkv", "b.mkv"), ("a.mkv", "c.mp4"), ("c.mp4", "d.mkv")):
        said(cli("remove", source, "-o", name, "--start", 0.04))
        with av.open(name) as film:
            assert film.streams[1].disposition == av.stream.Disposition.attached_pic
            assert bytes(next(film.demux(1))) == cover
    assert "cover picture (stream 1) cannot" in said(cli("remove", "a.mkv", "-o", "b.mov"))


@pytest.mark.parametrize("siting", ["center", "topleft"])
@pytest.mark.parametrize("arguments", ["b.mp4", "b.mkv --lossless", "b.avi --lossless"])
def test_chroma_stays_where_it_was_sited(cli, small, siting, arguments):
    make("a.mp4", small, options={"chroma_sample_location": siting})
    said(cli("remove", "a.mp4", "-o", *arguments.split()))
    with av.open(arguments.split()[0]) as film:
        # This filter passes a frame's siting on to a log line, by name.
        graph, frame = av.filter.Graph(), next(film.decode(video=0))
        graph.link_nodes(
            graph.add_buffer(template=film.streams[0]),
            graph.add("showinfo"),
            graph.add("buffersink"),
        ).configure()
        av.logging.set_level(av.logging.INFO)
        try:
            with av.logging.Capture() as lines:
                graph.push(frame)
                graph.pull()
        finally:
            av.logging.set_level(None)
    assert f"cl:{siting} " in "".join(line[2] for line in lines)


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [("a.mpg", "mpeg2video", "mp2"), ("a.wmv", "wmv2", "wmav2"), ("a.3gp", "h263", "aac")],
)
def test_a_container_that_is_not_written_gives_matroska(cli, small, name, codec, sound):
    make(name, small, count=12, codec=codec, sound=sound, options={"bf": str(2 * (sound == "mp2"))})
    said(cli("remove", name))
    assert np.diff([frame.pts for frame in decoded("a_dehazed.mkv")]).tolist() == [40] * 11
    before, after = (sum(f.samples for f in decoded(n, audio=0)) for n in (name, "a_dehazed.mkv"))
    assert after == pytest.approx(before, abs=2048)


@pytest.mark.parametrize("starts", [(0, 0, 0), (0, 9000, 40), (9000, 0, 4)])
def test_joined_recordings_run_on(cli, starts):
    parts = []
    for number, start in enumerate(starts):
        picture = np.full((32, 32, 3), 80 * number, np.uint8)
        make("part.ts", picture, count=10, sound="mp2", start=start, options={})
        parts.append(Path("part.ts").read_bytes())
    Path("a.ts").write_bytes(b"".join(parts))
    assert "3 recordings joined" in said(cli("remove", "a.ts", "-o", "b.mkv", "--strength", 0))
    frames, sound = decoded("b.mkv"), decoded("b.mkv", audio=0)
    assert [round(f.to_ndarray(format="gray")[0, 0] / 80) for f in frames] == [0] * 10 + [
        1
    ] * 10 + [2] * 10
    steps_ms = np.diff([frame.pts for frame in frames])
    assert 40 <= steps_ms.min() <= steps_ms.max() < 200
    assert len(sound) == len(decoded("a.ts", audio=0))
    lags_s = [frames[10 * n].time - sound[len(sound) // 3 * n].time for n in range(3)]
    assert np.ptp(lags_s) < 0.03


def test_a_late_start_is_found_in_joined_recordings(cli):
    parts = []
    for level in (0, 200):
        make("part.ts", np.full((16, 16, 3), level, np.uint8), count=200)
        parts.append(Path("part.ts").read_bytes())
    Path("a.ts").write_bytes(b"".join(parts))
    said(cli("remove", "a.ts", "-o", "b.mp4", "--start", 12, "--duration", 0.2, "--strength", 0))
    assert (len(decoded("b.mp4")), round(seen("b.mp4").mean(), -1)) == (5, 200)


def test_a_calibration_with_one_view_names_the_layout_option(cli, small):
    make("a.mp4", small)
    [line] = cli("remove", "a.mp4", "--focal", 9, "--baseline", 1).errors
    assert "--layout sbs" in line


@pytest.mark.parametrize("name", ["a.bag", "a.mcap", "a.db3"])
def test_a_ros_bag_is_named(cli, name):
    Path(name).write_bytes(b"#ROSBAG V2.0\n")
    result = cli("remove", name)
    assert (result.code, len(result.errors), "ROS bags are not" in result.errors[0]) == (1, 1, True)
