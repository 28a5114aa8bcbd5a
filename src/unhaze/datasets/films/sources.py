"""Where pairs come from: packed video, packed photographs, or two photographs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.images import check_same_size, to_rgb8
from unhaze.datasets.manifest import File, sets_and_other_files
from unhaze.geometry.layout_detection import LayoutDetector
from unhaze.io.fingerprint import file_hash
from unhaze.io.folders import find_pairs, map_kind
from unhaze.io.formats import is_picture_name, is_video_name
from unhaze.io.images import read_views
from unhaze.io.packing import Packing
from unhaze.io.stereo_photos import jps_tag
from unhaze.io.video import ANAGLYPH_ADVICE, CONVERT_ADVICE, open_video


@dataclass(frozen=True)
class PairSource:
    paths: tuple[Path, ...]
    name: str
    film: str  # photographs of one folder count as one film

    @property
    def is_video(self) -> bool:
        return not is_picture_name(self.paths[0])

    @cached_property
    def files(self) -> dict[str, File]:
        roles = ("left", "right") if len(self.paths) == 2 else ("packed",)
        return {
            role: File(path.name, file_hash(path))
            for role, path in zip(roles, self.paths, strict=True)
        }

    @property
    def key(self) -> str:
        """From the content, so that it survives renaming."""
        return "".join(file.sha256[: 12 // len(self.paths)] for file in self.files.values())

    def eyes(self, packing: Packing | None, pts: int) -> list[np.ndarray]:
        """Left and right, RGB uint8, with square pixels. Nothing is filtered across a seam."""
        pixel_aspect = 1.0
        if self.is_video:
            with open_video(self.paths[0]) as video:
                pictures, pixel_aspect = [video.to_rgb(video.frame_at(pts))], video.pixel_aspect
        else:
            pictures = self._stills()
        if packing is None:
            check_same_size(pictures[0], pictures[-1], " and ".join(map(str, self.paths)))
            return [pictures[0], pictures[-1]]
        aspect = pixel_aspect * packing.pixel_aspect
        wider, taller = max(aspect, 1), max(1 / aspect, 1)
        return [
            cv2.resize(eye, None, fx=wider, fy=taller, interpolation=cv2.INTER_CUBIC)
            for eye in packing.split(pictures[0])
        ]

    def find_packing(
        self, layout: str | None, right_first: bool | None
    ) -> tuple[Packing | None, str]:
        """The packing, and a notice of how it was found."""
        path = self.paths[0]
        if self.is_video:
            with open_video(path) as video:
                tag, halves = video.stereo_tag(), LayoutDetector.of_video(video)
        elif len(pictures := self._stills()) == 2:
            return None, "two views"
        else:
            tag, halves = jps_tag(path), LayoutDetector(pictures)
        if halves.is_anaglyph:
            raise InputError(f"{path}: looks like an anaglyph; {ANAGLYPH_ADVICE}")
        packing, told = halves.packing(layout, tag, right_first)
        if packing is None:
            raise InputError(
                f"{path}: shows no second view. If it is MVC or MV-HEVC, {CONVERT_ADVICE};"
                " if it is packed, give --layout"
            )
        return packing, told

    def _stills(self) -> list[np.ndarray]:
        return [to_rgb8(picture.pixels) for picture in read_views(self.paths)]


def find_sources(paths: Sequence[Path], report: Callable[[str], None]) -> Iterator[PairSource]:
    for path in paths:
        if not path.is_dir():
            yield PairSource((path,), path.name, str(path))
            continue
        names = sets_and_other_files(path)[1]
        stills = [name for name in names if is_picture_name(name) and not map_kind(name)]
        videos = [name for name in names if is_video_name(name)]
        if not (stills or videos):
            report(f"{path}: holds no videos or pictures")
        partners = dict(find_pairs(stills))
        rights = set(partners.values())
        for name in videos:
            yield PairSource((path / name,), name.as_posix(), str(path / name))
        for name in (name for name in stills if name not in rights):
            views = (name, partners[name]) if name in partners else (name,)
            yield PairSource(tuple(path / view for view in views), name.as_posix(), str(path))
