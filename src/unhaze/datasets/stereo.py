"""Building Stereo Foggy Cityscapes, or its like from any stereo data."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from unhaze.batch.jobs import EYES
from unhaze.batch.memory import memory_of
from unhaze.batch.outcomes import Outcome, attempt
from unhaze.batch.workers import Workers
from unhaze.core.errors import InputError
from unhaze.core.rig import Rig
from unhaze.datasets.build import Build, Slot
from unhaze.datasets.files import SceneFiles
from unhaze.datasets.layouts import Frame, find_frames
from unhaze.datasets.manifest import File, Sample, sets_and_other_files
from unhaze.fog.depth import MOST_PIXELS, NOMINAL_MEDIAN_M
from unhaze.fog.options import BIDNET_AIRLIGHTS, Weather, draw
from unhaze.fog.scene import RENDERER_VERSION
from unhaze.io.images import Picture, read_picture


@dataclass(frozen=True)
class StereoSettings:
    preset: str
    betas: tuple[float, ...]
    seed: int = 0
    linear: bool = False
    sky: bool = True
    rig: Rig | None = None  # stands in for the source's own
    map_scale: float | None = None


class StereoBuilder:
    def __init__(self, root: Path, output: Path, settings: StereoSettings, overwrite: bool) -> None:
        if not root.is_dir():
            raise InputError(f"{root}: no such folder")
        self.frames = find_frames(root, sets_and_other_files(root)[1])
        self.root, self.settings = root, settings
        self._claims = Counter(frame.name.casefold() for frame in self.frames)
        described = {"builder": "stereo", "renderer": RENDERER_VERSION, **asdict(settings)}
        self.build = Build(output, described, overwrite)
        self._vanished = self.build.expect([frame.name for frame in self.frames])
        self._samples: list[Sample] = []

    def summary(self) -> Iterator[str]:
        """What was found, and what must be guessed."""
        for layout, count in Counter(frame.layout for frame in self.frames).items():
            frames = [frame for frame in self.frames if frame.layout == layout]
            line = f"{layout} pairs: {count}"
            if matched := sum(frame.disparity.path is None for frame in frames):
                line += f"; matched for want of a disparity file: {matched}"
            bare = [frame for frame in frames if not (frame.calibrations or self.settings.rig)]
            if bare and bare[0].nominal_rig:
                line += f"; given the set's usual rig for want of a calibration: {len(bare)}"
            elif bare:
                line += f"; uncalibrated, so put a median {NOMINAL_MEDIAN_M:g} m away: {len(bare)}"
            yield line
        if vanished := self._vanished:
            yield f"{len(vanished)} pairs, such as {min(vanished)}, are gone and leave the manifest"

    def run(self, workers: Workers) -> Iterator[Outcome]:
        """One outcome a frame, in order. A full disk stops the build; a bad frame does not."""
        tasks = map(self._task, self.frames)
        for outcome, samples in workers.map(_FrameTask.run, tasks, _FrameTask.memory):
            self._samples += samples
            yield outcome

    def _task(self, frame: Frame) -> "_FrameTask":
        has_namesake = self._claims[frame.name.casefold()] > 1
        slot = self.build.slot(frame.name)
        return _FrameTask(self.root, self.settings, frame, slot, has_namesake)

    def finish(self) -> list[Sample]:
        if not self._samples:
            self.build.abandon()
            raise InputError(f"{self.root}: none of its pairs could be fogged")
        self.build.finish(self._samples)
        return self._samples


@dataclass(frozen=True)
class _FrameTask:
    root: Path
    settings: StereoSettings
    frame: Frame
    slot: Slot
    has_namesake: bool

    def memory(self) -> float:
        return 2 * memory_of([self.root / self.frame.left], MOST_PIXELS)

    def run(self) -> tuple[Outcome, list[Sample]]:
        samples: list[Sample] = []
        outcome = attempt(lambda: self._ensure(samples), self.root / self.frame.left, InputError)
        return outcome, samples

    def _ensure(self, samples: list[Sample]) -> list[str]:
        frame = self.frame
        if frame.right is None:
            raise InputError(f"{self.root / frame.left}: has no right view")
        if self.has_namesake:
            raise InputError(f"{self.root / frame.left}: another pair is also called {frame.name}")
        paths = {"left": frame.left, "right": frame.right, "disparity": frame.disparity.path}
        for number, path in enumerate(() if self.settings.rig else frame.calibrations):
            paths[f"calibration{number or ''}"] = path
        sources = {role: File.of(self.root, path) for role, path in paths.items() if path}
        notices: list[str] = []
        make = partial(self._make, frame, sources, notices)
        wanted = [sources] * len(self.settings.betas)
        samples += self.slot.ensure(lambda found: [s.sources for s in found] == wanted, make)
        return [f"{self.root / frame.left}: {notice}" for notice in notices]

    def _make(self, frame: Frame, sources: dict[str, File], notices: list[str]) -> list[Sample]:
        settings, depth = self.settings, frame.disparity
        pictures = [read_picture(self.root / sources[eye].path) for eye in EYES]
        depth = replace(
            depth,
            path=depth.path and self.root / depth.path,
            scale=settings.map_scale or depth.scale,
            has_sky=depth.has_sky and settings.sky,
        )
        scene = depth.scene(pictures, settings.rig or self._rig(frame, pictures[0]))

        clear = [picture.pixels for picture in pictures]
        written = SceneFiles(self.slot.folder, frame.name, clear, scene, pictures)

        samples = []
        for beta in settings.betas:
            light = draw(BIDNET_AIRLIGHTS, settings.seed, frame.name, beta)
            weather = Weather(beta=beta, airlight=light, linear=settings.linear)
            results = scene.fog(weather)
            in_metres = scene.is_metric and frame.is_in_metres
            parameters = written.parameters(weather, in_metres=in_metres)
            files = written.add(results, tag := f"_beta_{beta!r}")
            identity = frame.name + tag, frame.name, frame.split(self.root), settings.seed
            samples.append(Sample(*identity, RENDERER_VERSION, parameters, sources, files))
        notices += results[0].notices
        return samples

    def _rig(self, frame: Frame, left: Picture) -> Rig | None:
        height, width = left.pixels.shape[:2]
        rigs = [Rig.load(self.root / path) for path in frame.calibrations]
        if rigs:
            # KITTI's days of driving differ in frame size, which tells their calibrations apart.
            return min(rigs, key=lambda rig: math.dist(rig.size_px or (0, 0), (width, height)))
        nominal = frame.nominal_rig
        return nominal and replace(nominal, focal_px=nominal.focal_px * width)
