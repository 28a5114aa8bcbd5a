"""Adding fog to files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from unhaze.batch.jobs import Job
from unhaze.batch.outcomes import Outcome, run_jobs
from unhaze.batch.outputs import write_job
from unhaze.batch.workers import Workers
from unhaze.core.errors import InputError, prefix_errors
from unhaze.core.images import check_same_size
from unhaze.core.rig import Rig
from unhaze.fog.depth import MOST_PIXELS, Depth, make_scene
from unhaze.fog.options import Relative, Weather
from unhaze.fog.scene import ClearScene
from unhaze.io.folders import find_maps, list_files
from unhaze.io.images import Picture, read_encoded, with_known_white
from unhaze.io.maps import read_depth, read_disparity


@dataclass(frozen=True)
class DepthFile:
    """Where a scene's depth lies, and how to read it. With no path, the pair is matched."""

    path: Path | None = None
    is_disparity: bool = True
    scale: float | None = None
    stored_zero: int = 0
    exact: bool = False
    has_sky: bool = True

    def __post_init__(self) -> None:
        if self.scale is not None and not 0 < abs(self.scale) < 1e30:
            raise InputError(f"the map's scale must be a number other than 0, not {self.scale}")

    def scene(
        self, pictures: Sequence[Picture], rig: Rig | None, law: Relative | None = None
    ) -> ClearScene:
        left, names = pictures[0], [str(picture.path) for picture in pictures]
        check_same_size(left.pixels, pictures[-1].pixels, " and ".join(names))
        disparity_px = depth_m = None
        if self.path and self.is_disparity:
            disparity_px = read_disparity(
                self.path, left, scale=self.scale, stored_zero=self.stored_zero
            )
        elif self.path:
            depth_m = read_depth(self.path, left, scale=self.scale)
        with prefix_errors(names[0]):
            depth = Depth(disparity_px, depth_m, rig, self.exact, self.has_sky)
            return make_scene([picture.pixels for picture in pictures], depth, law)


def fog_files(
    jobs: Sequence[Job],
    depth: DepthFile,
    rig: Rig | None,
    weathers: Sequence[Weather],
    bits: int | None,
) -> Iterator[Outcome]:
    """`depth.path` may be a folder of maps, named as the pictures are. Each job has a weather."""
    paths = _map_paths(jobs, depth.path)
    weather_of = dict(zip(jobs, weathers, strict=True))

    def settings_of(job: Job) -> tuple[DepthFile, Rig | None, Weather, int | None]:
        if depth.path and job not in paths:
            raise InputError(f"{job[0].source}: has no map of the same name in {depth.path}")
        return replace(depth, path=paths.get(job)), rig, weather_of[job], bits

    def fog(job: Job) -> list[str]:
        depth_file, _, weather, _ = settings_of(job)
        pictures = with_known_white([read_encoded(view.source) for view in job], bits)
        plains = [replace(each, pixels=each.encoding.to_plain(each.pixels)) for each in pictures]
        results = depth_file.scene(plains, rig, weather.relative).fog(weather)
        images = [
            picture.encoding.from_plain(result.image, plain.pixels, picture.pixels)
            for result, plain, picture in zip(results, plains, pictures, strict=True)
        ]
        maps = [{"transmission": result.transmission} for result in results]
        notices = write_job(job, pictures, images, maps)
        return notices + [f"{job[0].source}: {notice}" for notice in results[0].notices]

    return run_jobs(jobs, fog, settings_of, Workers(), MOST_PIXELS)


def _map_paths(jobs: Sequence[Job], path: Path | None) -> dict[Job, Path]:
    if path is None:
        return {}
    if not path.is_dir():
        if len(jobs) > 1:
            raise InputError(f"{path}: one map cannot fit several pictures; give a folder of maps")
        return dict.fromkeys(jobs, path)
    maps = find_maps([job[0].name for job in jobs], list_files(path))
    return {job: path / maps[job[0].name] for job in jobs if job[0].name in maps}
