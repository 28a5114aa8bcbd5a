"""Time a stream, and a video file against coding it again. Run it by hand on an idle Linux machine.

.venv/bin/python benchmarks/video.py
"""

import sys
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np
from interfaces import report, run_command, seconds, views_of

import unhaze
from unhaze.batch.jobs import plan_jobs
from unhaze.batch.video import dehaze_video
from unhaze.io.clip import Clip
from unhaze.io.encoder import CODECS
from unhaze.options import Options

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from film import pack, write_video


def approach(size: tuple[int, int], count: int):
    """Pairs from a camera that moves into the scene, with a little noise."""
    views, noise = views_of(size), np.empty((*size[::-1], 3), np.uint8)
    for number in range(count):
        zoom = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 0, 1 + number % 100 / 200)
        yield [
            cv2.add(cv2.warpAffine(view, zoom, size), cv2.randu(noise, 0, (3,) * 3))
            for view in views
        ]


def time_stream(label: str, size: tuple[int, int], **options) -> None:
    stream = unhaze.Stream(**options)

    def process(pair: list[np.ndarray], time_s: float) -> float | None:
        return stream.process(*pair, time_s=time_s)[0].visibility_m

    times = [seconds(process, pair, n / 30) for n, pair in enumerate(approach(size, 60))][5:]
    report(
        label,
        size,
        f"{1 / np.mean(times):7.0f} pairs/s, p95 {1e3 * np.percentile(times, 95):.0f} ms",
    )


def code_again(source: Path, target: Path) -> None:
    with av.open(source) as film, av.open(target, "w") as output:
        video = film.streams.video[0]
        stream = output.add_stream("libx264", video.average_rate, CODECS["libx264"][0].copy())
        stream.width, stream.height = video.width, video.height
        video.thread_type = stream.thread_type = "AUTO"
        for frame in film.decode(video):
            frame.pict_type = av.video.frame.PictureType.NONE
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def time_file(label: str, size: tuple[int, int], count: int, layout: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.mp4"), Path(folder, "out.mp4")
        write_video(source, (pack(p, layout) if layout else p[0] for p in approach(size, count)))
        [job] = plan_jobs([source], output=target, mark="").jobs
        ours = seconds(dehaze_video, job, Options(), layout, Clip(), lambda items, *_: items)
        # Dehazed frames hold more detail, and so take longer to code than their sources.
        plain, clear = (
            seconds(code_again, film, Path(folder, "b.mp4")) for film in (source, target)
        )
        ratios = f"{plain / ours:.2f}x coding the input, {clear / ours:.2f}x the output"
        report(label, size, f"{count / ours:7.0f} frames/s, {ratios}")


def time_memory(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_video(Path(folder, "in.mp4"), (pair[0] for pair in approach((640, 360), count)))
        report(f"command, {count} frames", (640, 360), run_command(["remove", "in.mp4"], folder))


if __name__ == "__main__":
    time_stream("stream", (1280, 720))
    time_stream("stream, BGR", (1280, 720), bgr=True)
    time_stream("stream, with visibility", (1280, 720), rig=unhaze.Rig(1700, 0.193))
    time_memory(100)
    time_memory(1000)
    time_file("file", (640, 360), 200)
    time_file("file", (1280, 720), 100)
    time_file("file, half side by side", (1920, 1080), 100, "half-sbs")
