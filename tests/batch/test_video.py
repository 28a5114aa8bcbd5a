from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from film import pack, write_video
from helpers import dehazed_frame, displayed, files_in, psnr, save, save_mpo
from PIL import Image
from street import write

import unhaze
from unhaze.io.packing import LAYOUTS
from unhaze.io.transcode import Transcoder
from unhaze.io.yuv import YuvFrame

TIMES_MS = [500, 540, 600, 610, 700, 1000, 1040, 1080]
BARS = np.repeat(
    np.uint8([[[r, g, b] for g in (191, 0) for r in (191, 0) for b in (191, 0)]]), 16, 1
)
COLOUR_TAGS = "colorspace", "color_range", "color_primaries", "color_trc"


@pytest.fixture(scope="module")
def pair(scene):
    return [np.ascontiguousarray(view[20::3, :640:2]) for view in scene.foggy]


def make(path, pixels, times_ms=TIMES_MS, *, form="yuv420p", matrix=1, full=False, extras=None):
    """Lossless, with colour tags."""
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 25, {"qp": "0"}, time_base=Fraction(1, 1000))
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24" if pixels.itemsize == 1 else "rgb48le")
        frame = frame.reformat(format=form, dst_colorspace=matrix, dst_color_range=1 + full)
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *pixels.shape[:2], form
        for name, value in zip(COLOUR_TAGS, (matrix, 1 + full, matrix, matrix), strict=True):
            setattr(context, name, value)
            setattr(frame, name, value)
        packets = extras(output, stream) if extras else []
        for time_ms in times_ms:
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode() + packets)


def sound_and_subtitles(output, video):
    audio = output.add_stream("flac", 8000, layout="mono")
    audio.metadata["language"], output.metadata["title"] = "fin", "Sumu"
    output.set_chapters(
        [{"id": 1, "start": 0, "end": 1, "time_base": Fraction(1), "metadata": {"title": "a"}}]
    )
    write("words.srt", "1\n00:00:00,600 --> 00:00:00,900\nHei\n")
    with av.open("words.srt") as words:
        subtitles = output.add_stream_from_template(words.streams[0])
        [line] = [packet for packet in words.demux() if packet.size]
    line.stream = subtitles
    sound = av.AudioFrame.from_ndarray(np.arange(8000, dtype=np.int16)[None], "s16", "mono")
    sound.sample_rate, sound.pts = 8000, 4000
    return [*audio.encode(sound), *audio.encode(), line]


def frames_of(path):
    with av.open(str(path)) as video:
        return list(video.decode(video=0))


def rgb(frame):
    return frame.to_ndarray(format="rgb24", interpolation="BICUBIC")


def planes_of(frame):
    dtype = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    return [
        np.frombuffer(p, dtype).reshape(p.height, -1)[:, : p.width].tolist() for p in frame.planes
    ]


@pytest.mark.parametrize("form", ["yuv420p", "yuv422p10le", "yuv444p"])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", [1, 6])
def test_colour_bars(cli, matrix, full, form):
    make("a.mp4", BARS.repeat(32, 0), [0, 40], form=form, matrix=matrix, full=full)
    assert cli("remove", "a.mp4", "--strength", 0, "-o", "b.mp4").code == 0
    before, after = frames_of("a.mp4")[1], frames_of("b.mp4")[1]
    assert planes_of(after) == planes_of(before)
    assert [getattr(after, tag) for tag in COLOUR_TAGS] == [matrix, 1 + full, matrix, matrix]

    # The matrix must be right too, and not merely cancel.
    planar = YuvFrame(after, matrix)
    seen = planar.to_rgb()
    assert np.abs(seen[16, 8::16] / 257 - BARS[0, 8::16]).max() < 2.5
    planar.change(seen, np.full_like(seen, (200 * 257, 90 * 257, 30 * 257)))
    assert np.abs(rgb(after)[16, 8::16].astype(int) - (200, 90, 30)).max() <= 3


def test_times_sound_subtitles_and_chapters_are_kept(cli, pair):
    def others(path):
        with av.open(path) as film:
            labels = film.metadata["title"], film.streams.audio[0].language, film.chapters()
            return labels, [(p.stream.type, p.pts, bytes(p)) for p in film.demux(1, 2) if p.size]

    make("a.mkv", pair[0], extras=sound_and_subtitles)
    assert cli("remove", "a.mkv").code == 0
    frames = frames_of("a_dehazed.mkv")
    assert [round(frame.time * 1000) for frame in frames] == TIMES_MS
    assert psnr(rgb(frames[-1]), dehazed_frame(pair[0])) > 28
    assert others("a_dehazed.mkv") == others("a.mkv")

    result = cli("remove", "a.mkv", "-o", "b.mp4")
    assert result.errors[-1] == "unhaze: a.mkv: its subtitle stream 2 cannot be kept in .mp4"
    cli("remove", "a.mkv", "-o", "trial.mkv", "--start", 0.1, "--duration", 0.45)
    assert [round(frame.time * 1000) for frame in frames_of("trial.mkv")] == [0, 10, 100, 400, 440]


def test_a_title_that_is_not_utf_8_does_not_stop_a_film(cli, pair):
    make("a.mkv", pair[0], extras=sound_and_subtitles)
    Path("a.mkv").write_bytes(Path("a.mkv").read_bytes().replace(b"Sumu", b"S\xe4mu"))
    assert cli("remove", "a.mkv").code == 0
    with av.open("a_dehazed.mkv") as film:
        assert film.metadata["title"] == "S\ufffdmu"


@pytest.mark.parametrize("suffix", [".mov", ".mkv"])
def test_a_timecode_and_sound_that_leads_the_picture_are_kept(cli, pair, suffix):
    def extras(output, video):
        video.metadata["timecode"] = "01:02:03:04"
        audio = output.add_stream("aac", 8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        sound.sample_rate, sound.pts = 8000, 0
        output.mux(audio.encode(sound) + audio.encode())
        return []

    def kept(path):
        with av.open(path) as film:
            labels = {key.lower(): value for key, value in film.streams[0].metadata.items()}
            return labels["timecode"], len(film.streams), [bytes(p) for p in film.demux(audio=0)]

    make(f"a{suffix}", pair[0], range(200, 1000, 40), extras=extras)
    assert cli("remove", f"a{suffix}", "-o", f"b{suffix}").code == 0
    assert kept(f"b{suffix}") == kept(f"a{suffix}")


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_video_is_dehazed_upright_and_stays_turned(cli, pair, degrees):
    def turn(output, video):
        video.set_display_rotation(degrees)
        video.codec_context.sample_aspect_ratio = Fraction(4, 3)
        return []

    make("a.mov", np.rot90(pair[0], -degrees // 90).copy(), [0, 40], form="yuv444p", extras=turn)
    cli("remove", "a.mov", "--lossless", "-o", "b.mov")
    frame = frames_of("b.mov")[0]
    assert frame.rotation % 360 == degrees
    assert psnr(np.rot90(rgb(frame), degrees // 90), dehazed_frame(pair[0])) > 38
    with av.open("b.mov") as video:
        assert video.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


def test_ten_bits_keep_their_levels(cli, scene):
    ramp = np.linspace(25000, 55000, 640).astype(np.uint16)[:, None]
    picture = np.vstack([scene.foggy[0, :200, :640] * np.uint16(257), np.tile(ramp, (20, 1, 3))])
    make("a.mkv", picture, [0, 40], form="yuv420p10le")
    cli("remove", "a.mkv", "--lossless", "-o", "b.mkv")
    frame = frames_of("b.mkv")[0]
    assert frame.format.name == "yuv420p10le"
    assert len(set(planes_of(frame)[0][210])) > 300


@pytest.mark.parametrize("suffix", [".mkv", ".mp4"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_3d_video_keeps_its_packing_and_tag(cli, pair, layout, suffix):
    packed, is_across = pack(pair, layout, right_first=True), layout.endswith("sbs")
    write_video("a.mkv", [packed] * 2, "right_left" if is_across else "bottom_top", crf="5")
    assert f"{layout} (by its tag), right eye" in " ".join(
        cli("remove", "a.mkv", "-o", f"b{suffix}").errors
    )
    assert f"{layout} (by its tag), right eye" in " ".join(cli("remove", f"b{suffix}").errors)
    expected = pack(
        [result.image for result in unhaze.dehaze_pair(*pair)], layout, right_first=True
    )
    assert psnr(rgb(frames_of(f"b{suffix}")[0]), expected) > 26


def test_two_files_pair_by_time(cli, pair):
    make("left.mp4", pair[0], range(0, 400, 40))
    make("right.mp4", pair[1], [0, 42, 79, 121, 200, 238, 281, 320, 362])
    options = "--focal", 497, "--baseline", 0.193, "--save", "visibility"
    result = cli("remove", "left.mp4", "--right", "right.mp4", "-o", "out", *options)
    assert result.errors[-1].endswith("frames with no partner, which were dehazed alone: 1")
    assert [len(frames_of(f"out/{eye}/{eye}.mp4")) for eye in ("left", "right")] == [10, 9]
    header, *rows = Path("out/left/left_visibility.csv").read_text().split()
    assert (header, rows[4]) == ("time_s,visibility_m", "0.1600,")
    assert sum(not row.endswith(",") for row in rows) == 9


@pytest.mark.parametrize("suffix", [".webm", ".ts", ".avi"])
def test_other_containers(cli, pair, suffix):
    write_video("a.mp4", [pair[0]] * 6)
    assert cli("remove", "a.mp4", "-o", f"b{suffix}").code == 0
    assert cli("remove", f"b{suffix}", "-o", "c.mp4").code == 0
    assert len(frames_of("c.mp4")) == 6


def test_ctrl_c_leaves_nothing(cli, pair, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    make("a.mp4", pair[0])
    monkeypatch.setattr(Transcoder, "finish", interrupt)
    assert cli("remove", "a.mp4").code != 0
    assert files_in(".") == ["a.mp4"]


@pytest.mark.parametrize(
    ("options", "arguments", "cause"),
    [
        ({"x264-params": "transfer=arib-std-b67"}, "", "is HDR"),
        ({"x264-params": "tff=1"}, "", "is interlaced"),
        ({}, "-o b.png", "extension must be"),
        ({}, "--start 50", "no frames from 50 s"),
        ({}, "--focal 9 --baseline 1", "needs two"),
        ({}, "--save transmission", "for stills"),
        ({}, "--layout wide", "no layout 'wide'"),
    ],
)
def test_what_cannot_be_done_is_one_line(cli, pair, options, arguments, cause):
    write_video("a.mp4", [pair[0]] * 2, **options)
    result = cli("remove", "a.mp4", *arguments.split())
    assert (result.code, len(result.errors), files_in(".")) == (1, 1, ["a.mp4"])
    assert cause in result.errors[0]


def views_of(path):
    with Image.open(path) as image:
        return [image.seek(n) or np.asarray(image) for n in range(getattr(image, "n_frames", 1))]


@pytest.mark.parametrize("name", ["a.MPO", "renamed.jpg"])
def test_an_mpo_stays_one(cli, pair, name):
    save_mpo(name, pair)
    assert cli("remove", name, "-o", "b.mpo").code == 0
    for view, result in zip(views_of("b.mpo"), unhaze.dehaze_pair(*views_of(name)), strict=True):
        assert psnr(view, result.image) > 35
    with Image.open("b.mpo") as image:
        assert "Disparity" in image.mpinfo[0xB002][1]["Attribute"]["MPType"]
    assert "write .mpo" in cli("remove", name, "-o", "b.png").errors[0]


@pytest.mark.parametrize("kind", [0x010001, 0x020001])
def test_a_thumbnail_or_a_panorama_is_not_a_second_eye(cli, pair, kind):
    save_mpo("a.jpg", pair, kind)
    cli("remove", "a.jpg", "-o", "b.png")
    assert psnr(displayed("b.png"), unhaze.dehaze(views_of("a.jpg")[0]).image) > 40


def test_packed_stills(cli, pair):
    expected = [result.image for result in unhaze.dehaze_pair(*pair)]
    for layout in ("sbs", "tb"):
        save("a.png", pack(pair, layout))
        assert f"{layout} (by its content)" in cli("remove", "a.png", "--overwrite").errors[0]
        assert np.array_equal(displayed("a_dehazed.png"), pack(expected, layout))
    assert cli("remove", "a.png", "--layout", "2d").errors == []
    save("wide.png", np.hstack([pair[0], pair[0][::-1, ::-1]])[:, 1:])
    assert cli("remove", "wide.png").errors == []
    assert cli("remove", "wide.png", "--layout", "sbs", "--save", "transmission").code == 0
    assert displayed("wide_dehazed_transmission.png").shape == (160, 639)

    tag = b"\xff\xe3\x00\x10_JPSJPS_\x00\x04\x00\x00\x02\x01"
    save("c.jps", pack(pair, "sbs", right_first=True), format="JPEG", quality=95, extra=tag)
    cli("remove", "c.jps")
    assert tag in Path("c_dehazed.jps").read_bytes()
    assert psnr(displayed("c_dehazed.jps"), pack(expected, "sbs", right_first=True)) > 25
