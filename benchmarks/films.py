"""Time `unhaze dataset movies` on a 1080p film. Run it by hand on an idle Linux machine.

    .venv/bin/python benchmarks/films.py

It downloads the outdoor classifier, which would reject the made-up film, so that is timed apart.
"""

import sys
import tempfile
from pathlib import Path

import av
from interfaces import report, run_command, seconds

from unhaze.datasets.films.outdoor import OutdoorClassifier
from unhaze.datasets.films.shots import Scan
from unhaze.io.video import open_video

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from film import Take, made_up_still, write_film

SIZE, SHOTS = (1920, 1080), 4


def decode(path: Path) -> None:
    with open_video(path) as video:
        sum(1 for _ in video.frames())


def scan(path: Path) -> None:
    with open_video(path) as video:
        scanned = Scan()
        sum(1 for _ in scanned.read(video))
    scanned.shots()


def loop(source: Path, target: Path, times: int) -> None:
    with av.open(target, "w") as output:
        with av.open(source) as film:
            stream = output.add_stream_from_template(film.streams.video[0])
        for turn in range(times):
            with av.open(source) as film:
                for packet in (packet for packet in film.demux() if packet.size):
                    offset = turn * film.streams.video[0].duration
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = stream
                    output.mux(packet)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.mp4"), Path(folder, "long.mp4")
        takes = [Take(made_up_still(seed, 1100, 600)) for seed in range(SHOTS)]
        write_film(short, takes, "half-sbs", size=SIZE, crf="23")
        loop(short, long, 10)
        plain, ours = seconds(decode, long), seconds(scan, long)
        report("scan", SIZE, f"{300 * SHOTS / ours:7.0f} frames/s {plain / ours:5.2f}x decoding")
        for film, frames in ((short, 2 * SHOTS), (long, 20 * SHOTS)):
            command = ["dataset", "movies", film.name, "--keep-indoor", "-o", film.stem]
            report(f"keep {2 * SHOTS} of {frames} frames", SIZE, run_command(command, folder))
    classifier = OutdoorClassifier()
    elapsed = min(seconds(classifier.is_outdoor, takes[0].pair[0]) for _ in range(3))
    report("outdoor classifier", (1100, 600), f"{elapsed:7.2f} s")
