"""Where pairs come from: packed video, packed photographs, or two photographs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from unhaze.core.errors import InputError
from unhaze.core.images import check_same_size, to_rgb8
from unhaze.datasets.manifest import File, file_hash, sets_and_other_files
from unhaze.geometry.flow import LEAST_SIDE_PX, Flow, checked_flow
from unhaze.geometry.scaling import reduced
from unhaze.io.folders import find_pairs, is_map_name
from unhaze.io.formats import is_picture_name
from unhaze.io.images import read_picture
from unhaze.io.packing import Packing
from unhaze.io.video import ANAGLYPH_ADVICE, CONVERT_ADVICE, StereoTag, open_video

VIDEO_SUFFIXES = (".avi", ".m2ts", ".m4v", ".mk3d", ".mkv", ".mov", ".mp4", ".mts", ".ts", ".webm")
_SAMPLE_FRAMES, _SAMPLE_SIDE_PX = 12, 400
_LEAST_MATCHED_SHARE = 0.3
_MPO_DISPARITY = "Multi-Frame Image: (Disparity)"


@dataclass(frozen=True)
class Source:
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
        """Left and right, RGB uint8."""
        if self.is_video and packing:
            with open_video(self.paths[0]) as video:
                return packing.unpack(video.to_rgb(video.frame_at(pts)), video.pixel_aspect)
        pictures = self._stills()
        if packing:
            return packing.unpack(pictures[0])
        check_same_size(pictures[0], pictures[-1], " and ".join(map(str, self.paths)))
        return pictures

    def find_packing(
        self, layout: str | None, right_first: bool | None
    ) -> tuple[Packing | None, str]:
        """What was asked for beats the tag, which beats the content. Also, how it was told."""
        path, pixel_aspect = self.paths[0], 1.0
        if self.is_video:
            with open_video(path) as video:
                tag, pixel_aspect = video.stereo_tag(), video.pixel_aspect
                shares = (np.arange(_SAMPLE_FRAMES) + 0.5) / _SAMPLE_FRAMES
                frames = [_small(video.to_rgb(video.frame_near(share))) for share in shares]
        elif len(pictures := self._stills()) == 2:
            return None, "two views"
        else:
            tag = StereoTag("sbs", right_first=True) if path.suffix.lower() == ".jps" else None
            frames = [_small(pictures[0])]

        flows = {direction: _matching_halves(frames, direction) for direction in ("sbs", "tb")}
        if not any(flows.values()) and sum(map(_is_anaglyph, frames)) > len(frames) / 2:
            raise InputError(f"{path}: looks like an anaglyph; {ANAGLYPH_ADVICE}")
        if not (layout or tag or any(flows.values())):
            raise InputError(
                f"{path}: shows no second view. If it is MVC or MV-HEVC, {CONVERT_ADVICE};"
                " if it is packed, give --layout"
            )
        if layout:
            packing, told = Packing(layout), "as asked"
        else:
            direction = tag.direction if tag else max(flows, key=lambda key: len(flows[key]))
            aspect = pixel_aspect * frames[0].shape[1] / frames[0].shape[0]
            packing = Packing.of_shape(direction, aspect) if self.is_video else Packing(direction)
            told = "by its tag" if tag else "by its content"

        if right_first is not None:
            order = "as asked"
        elif tag:
            right_first, order = tag.right_first, "by its tag"
        else:
            lean = np.mean(
                [flow.ground_lean for flow in flows[packing.layout.removeprefix("half-")]] or 0
            )
            right_first, order = bool(lean < -0.15), "a guess from where the ground lies"
        first = "right" if right_first else "left"
        told = f"{packing.layout} ({told}), {first} eye first ({order})"
        return replace(packing, right_first=right_first), told

    def _stills(self) -> list[np.ndarray]:
        path = self.paths[0]
        if len(self.paths) == 2 or path.suffix.lower() not in (".jps", ".mpo"):
            return [to_rgb8(read_picture(path).pixels) for path in self.paths]
        try:
            with Image.open(path) as image:
                entries = getattr(image, "mpinfo", {}).get(0xB002, [])
                kinds = [entry["Attribute"]["MPType"] for entry in entries]
                pictures = []
                # A second picture of any other kind is a thumbnail or a panorama's part.
                for page in range(2 if kinds[1:2] == [_MPO_DISPARITY] else 1):
                    image.seek(page)
                    pictures.append(np.asarray(image.convert("RGB")))
                return pictures
        except Exception as error:  # Pillow raises whatever a damaged file happens to cause.
            raise InputError(f"{path}: is truncated or damaged") from error


def find_sources(paths: Sequence[Path], report: Callable[[str], None]) -> Iterator[Source]:
    for path in paths:
        if not path.is_dir():
            yield Source((path,), path.name, str(path))
            continue
        names = sets_and_other_files(path)[1]
        stills = [name for name in names if is_picture_name(name) and not is_map_name(name)]
        videos = [name for name in names if name.suffix.lower() in VIDEO_SUFFIXES]
        if not (stills or videos):
            report(f"{path}: holds no videos or pictures")
        partners = dict(find_pairs(stills))
        rights = set(partners.values())
        for name in videos:
            yield Source((path / name,), name.as_posix(), str(path / name))
        for name in (name for name in stills if name not in rights):
            views = (name, partners[name]) if name in partners else (name,)
            yield Source(tuple(path / view for view in views), name.as_posix(), str(path))


def _small(frame: np.ndarray) -> np.ndarray:
    return reduced(frame, 2 * _SAMPLE_SIDE_PX / max(frame.shape))


def _matching_halves(frames: Sequence[np.ndarray], direction: str) -> list[Flow]:
    """The flows of those frames whose halves show one scene, unless they are too few."""
    flows = []
    for left, right in map(Packing(direction).split, frames):
        if min(left.shape[:2]) >= LEAST_SIDE_PX:
            flow = checked_flow(left, right)
            matched = flow.reliable & (np.abs(flow.row_error_px) < 3)
            if matched.sum() > _LEAST_MATCHED_SHARE * max(flow.textured.sum(), matched.size / 20):
                flows.append(flow)
    return flows if len(flows) > len(frames) / 4 else []


def _is_anaglyph(frame: np.ndarray) -> bool:
    """In one view, edges lie at the same place in every channel. Here red's have moved."""
    edges = cv2.Sobel(frame, cv2.CV_32F, 1, 0).reshape(-1, 3).T
    if edges.std(1).min() < 1:
        return False
    likeness = np.asarray(np.corrcoef(edges))
    return bool(likeness[0, 1] < likeness[1, 2] - 0.25)
