"""From folders of clear pictures to the scenes of a corpus."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from unhaze.benchmark.data import hazy_with_truth
from unhaze.core.errors import InputError
from unhaze.core.images import check_same_size, to_rgb8
from unhaze.datasets.files import read_disparity_px
from unhaze.datasets.manifest import Sample, sets_and_other_files, training_samples
from unhaze.datasets.screening import looks_hazy
from unhaze.geometry.invented import invent_nearness
from unhaze.geometry.matching import MATCHING_SIDE_PX, match_pair
from unhaze.geometry.reprojection import fill_from_behind, reproject
from unhaze.geometry.scaling import reduced
from unhaze.geometry.sky import find_sky
from unhaze.io.folders import find_maps, find_pairs, map_kind
from unhaze.io.formats import is_picture_name
from unhaze.io.images import read_picture
from unhaze.io.maps import read_nearness
from unhaze.training.corpus import CorpusScene, UnitRig
from unhaze.training.labeller import Labeller
from unhaze.training.recipe import RunFolder

LEAST_SIDE_PX = 64


@dataclass(frozen=True)
class TrainingPicture:
    name: str
    paths: tuple[Path, ...]
    built: tuple[Path, Sample] | None = None  # the set that it is from, and its sample there
    nearness: Path | None = None  # a photograph's map, in place of an invented one
    sequence: str = ""
    is_foggy: bool = False  # known to show real fog

    @property
    def files(self) -> tuple[Path, ...]:
        return (*self.paths, self.nearness) if self.nearness else self.paths


def find_sources(folders: Sequence[Path], *, apart_from: Path) -> list[TrainingPicture]:
    """Pairs (`7_L.jpg` with `7_R.jpg`, or `left/7.png` with `right/7.png`) and photographs.

    A photograph may have a `7_nearness.png`. Other maps, such as `7_disp.png`, are passed over.
    A built set gives the clear pairs that it does not hold out.
    """
    own_plot = RunFolder(apart_from).plot.resolve()
    sources = []
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        sets, others = sets_and_other_files(folder)
        for built in sets:
            sources += _built_sources(folder / built)
        names = [
            name
            for name in filter(is_picture_name, others)
            if not map_kind(name) and (folder / name).resolve() != own_plot
        ]
        if not (names or sets):
            raise InputError(f"{folder}: holds no pictures")
        pairs = find_pairs(names)
        paired = {name for pair in pairs for name in pair}
        photos = [name for name in names if name not in paired]
        nearness = (name for name in others if map_kind(name) == "nearness")
        maps = {photo: folder / name for photo, name in find_maps(photos, nearness).items()}
        groups: list[tuple[Path, ...]] = [*pairs, *((name,) for name in photos)]
        label = folder.resolve().name
        sources += [
            TrainingPicture(
                f"{label}/{group[0].as_posix()}",
                tuple(folder / name for name in group),
                nearness=maps.get(group[0]),
            )
            for group in groups
        ]
    _refuse_hazy_and_clear([source for source in sources if not source.built])
    return sources


def _refuse_hazy_and_clear(sources: Sequence[TrainingPicture]) -> None:
    """The hazy half would be taken for clear truth."""
    paths = {Path(source.name): source.paths[0] for source in sources}
    if hazy := hazy_with_truth(list(paths)):
        raise InputError(
            f"{paths[hazy]}: is the hazy half of a hazy and clear pair, and this network draws its"
            " own fog; name only the clear pictures, or train a published network"
        )


def _built_sources(folder: Path) -> list[TrainingPicture]:
    scenes = {sample.scene: sample for sample in training_samples(folder)}
    return [
        TrainingPicture(
            f"{folder.resolve().name}/{scene}",
            (sample.path(folder, "left_clear"), sample.path(folder, "right_clear")),
            (folder, sample),
        )
        for scene, sample in scenes.items()
    ]


def prepare_scene(
    source: TrainingPicture, size: tuple[int, int], labeller: Labeller | None = None
) -> CorpusScene:
    """The scene, no larger than `size` (height, width). A pair with no parallax is a photograph.

    With a `labeller`, photographs of real haze are kept, as scenes with no truth.
    """
    pictures = [read_picture(path) for path in source.paths]
    views = [picture.pixels for picture in pictures]
    check_same_size(views[0], views[-1], " and ".join(map(str, source.paths)))
    scale = min(1, MATCHING_SIDE_PX / max(views[0].shape[:2]))
    if min(views[0].shape[:2]) * scale < LEAST_SIDE_PX:
        raise InputError(f"{source.paths[0]}: is too small or too narrow to train on")
    views, rig = [reduced(to_rgb8(view), scale) for view in views], None

    labels = None
    if source.built:
        disparity, rig = _stored_geometry(*source.built)
    elif len(views) == 2 and (pair := match_pair(*views)) and pair.has_relief:
        views, disparity = list(pair.views), pair.dense_px() / views[0].shape[1]
    elif labeller:
        views, labels = views[:1], [labeller(views[0])]
        given = read_nearness(source.nearness, pictures[0]) if source.nearness else None
        disparity = (labels[0].nearness if given is None else given)[None]
    elif source.is_foggy or looks_hazy(views[0], find_sky(views[0])):
        # As "clear" truth, it would teach the network to leave real haze in.
        raise InputError(f"{source.paths[0]}: looks hazy already")
    elif source.nearness:
        disparity = read_nearness(source.nearness, pictures[0])[None]
    else:
        rng = np.random.default_rng(zlib.crc32(source.name.encode(errors="replace")))
        views, disparity = views[:1], invent_nearness(views[0], rng)[None]

    height, width = (
        min(most, side // 16 * 16) for most, side in zip(size, views[0].shape, strict=False)
    )
    small = _resized(views, width, height).transpose(0, 3, 1, 2)
    maps = _resized(list(disparity), width, height)
    scene = CorpusScene(source.name, np.ascontiguousarray(small), maps, rig, source.sequence)
    if not labeller:
        return scene
    # A pair is matched, and so it is taken to be clear.
    haze = "fog" if labels and source.is_foggy else labels[0].haze if labels else "none"
    shares = [each.regions.transpose(1, 2, 0) for each in labels or map(labeller, views)]
    regions = _resized(shares, width // 2, height // 2).transpose(0, 3, 1, 2)
    return replace(scene, regions=(regions * 255 + 0.5).astype(np.uint8), haze=haze)


def _resized(views: Sequence[np.ndarray], width: int, height: int) -> np.ndarray:
    return np.stack([cv2.resize(v, (width, height), interpolation=cv2.INTER_AREA) for v in views])


def _stored_geometry(folder: Path, sample: Sample) -> tuple[np.ndarray, UnitRig | None]:
    left_px = read_disparity_px(folder, sample)
    right_px = fill_from_behind(reproject(left_px))
    width, rig = left_px.shape[1], sample.parameters["rig"]
    return np.stack([left_px, np.where(np.isnan(right_px), left_px, right_px)]) / width, rig and (
        UnitRig(rig["focal_px"] / width, rig["baseline_m"], rig["offset_px"] / width)
    )
