"""Dehazing a photograph, a pair, or a 3D photograph."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from unhaze.batch.jobs import Job
from unhaze.batch.outputs import map_outputs, visibility_table, write_job
from unhaze.core.errors import InputError, OutputError
from unhaze.core.images import to_rgb8
from unhaze.core.result import Result
from unhaze.dehazer import Dehazer
from unhaze.io import stereo_photos
from unhaze.io.formats import JPEG, format_to_write
from unhaze.io.images import Output, Picture, read_views, with_known_white, write_pictures
from unhaze.io.packing import FLAT, Packing, halves_resemble
from unhaze.options import Options


class Still:
    """The one or two views that a job's files hold."""

    def __init__(self, sources: list[Path], layout: str | None, bits: int | None = None) -> None:
        self.source, self.packing, self.told = sources[0], None, ""
        self.pictures = with_known_white(read_views(sources), bits)
        self.is_mpo = len(self.pictures) > len(sources)
        self.views = [picture.pixels for picture in self.pictures]
        if len(self.views) == 1 and layout != FLAT:
            self.packing, self.told = _packing(self.pictures[0], layout)
            self.views = (
                self.packing.split(self.views[0], sharing=True) if self.packing else self.views
            )
        self.names = [str(path) for path in (sources * 2)[: len(self.views)]]
        self.encodings = [picture.encoding for picture in (self.pictures * 2)[: len(self.views)]]

    def dehaze(self, options: Options, mask: np.ndarray | None = None) -> list[Result]:
        if len(self.views) == 2 and mask is not None:
            raise InputError(f"{self.source}: holds two views, and one mask cannot fit both")
        if len(self.views) == 1 and options.rig:
            raise InputError(f"{self.source}: shows one view, and a calibration needs two")
        return Dehazer(options)(self.views, self.names, mask, encodings=self.encodings)

    def write(self, job: Job, results: list[Result]) -> list[str]:
        """Returns the notices."""
        with visibility_table(job) as record:
            record(0.0, results[0])
            notices = self._write_mpo(job, results) if self.is_mpo else self._write(job, results)
        remarks = [self.told, *results[0].notices]
        remarks += [] if results[0].found_haze else ["no haze found, so it is unchanged"]
        return notices + [f"{self.source}: {remark}" for remark in remarks if remark]

    def _write(self, job: Job, results: list[Result]) -> list[str]:
        images, packing = [result.image for result in results], self.packing
        if packing is None:
            return write_job(job, self.pictures, images, [result.maps for result in results])
        shape = self.pictures[0].pixels.shape
        maps = {
            name: packing.join([result.maps[name] for result in results], shape)
            for name in job[0].saved_maps
            if name in results[0].maps
        }
        return write_job(job, self.pictures, [packing.join(images, shape)], [maps])

    def _write_mpo(self, job: Job, results: list[Result]) -> list[str]:
        """Its maps are the left view's."""
        if format_to_write(job[0].target) is not JPEG:
            raise OutputError(f"{job[0].target}: the input holds two views, so write .mpo")
        with (
            stereo_photos.views_as_files(self.source) as originals,
            tempfile.TemporaryDirectory() as folder,
        ):
            parts = [Path(folder, original.name) for original in originals]
            left, right = (
                Output(part, result.image, like=replace(picture, path=original))
                for part, result, picture, original in zip(
                    parts, results, self.pictures, originals, strict=True
                )
            )
            notices = write_pictures([left, right, *map_outputs(job[0], results[0].maps)])
            stereo_photos.join_views(parts, self.source, job[0].target)
        for part in parts:
            notices = [notice.replace(str(part), str(job[0].target)) for notice in notices]
        return list(dict.fromkeys(notices))


def _packing(picture: Picture, layout: str | None) -> tuple[Packing | None, str]:
    tag = stereo_photos.jps_tag(picture.path) if picture.format is JPEG else None
    if not (layout or tag or halves_resemble(picture.pixels)):
        return None, ""
    # Imported here because OpenCV and FFmpeg load slowly, and most photographs need neither.
    from unhaze.geometry.layout_detection import LayoutDetector

    return LayoutDetector([to_rgb8(picture.encoding.to_plain(picture.pixels))]).packing(layout, tag)
