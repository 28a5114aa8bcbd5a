"""Recognising stereo data sets by their file names. Each layout shows its tree."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from unhaze.batch.add import DepthFile
from unhaze.core.errors import InputError
from unhaze.core.rig import Rig
from unhaze.io.folders import eye_of, find_maps, find_pairs, map_kind, without_roles
from unhaze.io.formats import is_picture_name

UNSPLIT = "all"
_SPLIT = re.compile(r"(train|val|test)(ing|idation)?[QHF]?(_extra)?", re.IGNORECASE)


@dataclass(frozen=True)
class Frame:
    """One clear pair. Its paths are relative to the root."""

    layout: str
    name: str
    left: Path
    right: Path | None
    disparity: DepthFile = field(default_factory=DepthFile)
    # The first that suits the frame's size is used, and failing that the nominal rig.
    calibrations: tuple[Path, ...] = ()
    nominal_rig: Rig | None = None  # its focal length is a share of the width
    is_in_metres: bool = True

    def split(self, root: Path) -> str:
        """train, val, test or train_extra, from the nearest folder that says so."""
        for folder in [root.resolve().name, *self.name.split("/")[:-1]][::-1]:
            if found := _SPLIT.fullmatch(folder):
                return (found[1] + (found[3] or "")).lower()
        return UNSPLIT


class Tree:
    def __init__(self, names: Sequence[Path]) -> None:
        self.names = {name.as_posix(): name for name in names}
        self._by_file_name = defaultdict(list)
        for name in names:
            self._by_file_name[name.name].append(name)

    def matching(self, pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
        """Group 1 of each match is the folder, if any, that comes before `pattern`."""
        compiled = re.compile(f"((?:.*/)?){pattern}")
        for text, name in self.names.items():
            if found := compiled.fullmatch(text):
                yield name, found

    def first(self, *texts: str) -> Path | None:
        return next((self.names[text] for text in texts if text in self.names), None)

    def called(self, file_name: str) -> list[Path]:
        return self._by_file_name.get(file_name, [])


def find_frames(root: Path, names: Sequence[Path]) -> list[Frame]:
    """The frames of every known data set among `names` or, if there is none, its plain pairs."""
    tree = Tree(names)
    layouts = _cityscapes, _kitti, _driving_stereo, _middlebury, _scene_flow
    frames = [frame for layout in layouts for frame in layout(tree)] or list(_plain(tree))
    if not frames:
        raise InputError(
            f"{root}: holds no stereo pairs; looked for *_leftImg8bit.png, image_2/, colored_0/,"
            " *left-image*/, im0.png, *_cleanpass/, left/ with right/, and *_L with *_R"
        )
    return frames


def _cityscapes(tree: Tree) -> Iterator[Frame]:
    """{leftImg8bit,rightImg8bit,disparity,camera}/SPLIT/CITY/FRAME_TYPE, unpacked anywhere."""
    for left, found in tree.matching(r"([^/]+)_leftImg8bit\.png"):
        right, disparity, camera = (
            next(iter(tree.called(f"{found[2]}_{kind}")), None)
            for kind in ("rightImg8bit.png", "disparity.png", "camera.json")
        )
        name = ("/" + found[1]).rpartition("/leftImg8bit/")[2].lstrip("/") + found[2]
        depth = DepthFile(disparity, stored_zero=1)
        yield Frame("Cityscapes", name, left, right, depth, _some(camera), Rig(2262 / 2048, 0.21))


def _kitti(tree: Tree) -> Iterator[Frame]:
    """SPLIT/{image_2,image_3,disp_occ_0}/N_10.png; for 2012, {colored_0,colored_1,disp_occ}."""
    for left, found in tree.matching(r"(image_2|colored_0)/((\d+)(?:_10)?)\.png"):
        top, folder, stem, number = found.groups()
        partner = {"image_2": "image_3", "colored_0": "colored_1"}[folder]
        # disp_occ_1 is not the right view's: it is the next time step.
        maps = "disp_occ_0", "disp_noc_0", "disp_occ", "disp_noc"
        own = tree.first(
            f"{top}calib_cam_to_cam/{number}.txt", f"{top}calib/{number}.txt", f"{top}calib.txt"
        )
        yield Frame(
            "KITTI",
            top + stem,
            left,
            tree.first(f"{top}{partner}/{stem}.png"),
            DepthFile(tree.first(*(f"{top}{kind}/{stem}.png" for kind in maps))),
            _some(own) or tuple(tree.called("calib_cam_to_cam.txt")),
            Rig(721.5 / 1242, 0.54),
        )


def _driving_stereo(tree: Tree) -> Iterator[Frame]:
    """[SPLIT-]{left-image,right-image,disparity-map}[-half-size]/[DRIVE/]DRIVE_TIME.jpg."""
    pattern = r"(\w+[-_])?left([-_])image([-_]\w+[-_]size)?/((?:.*/)?([^/_]+)_[^/]+)\.(jpg|png)"
    for left, found in tree.matching(pattern):
        top, split, dash, size, stem, drive, suffix = found.groups("")
        is_full = "full" in size
        disparity = tree.first(f"{top}{split}disparity{dash}map{size}/{stem}.png")
        calibrations = sorted(tree.called(f"{drive}.txt"), key=lambda path: "full" in str(path))
        yield Frame(
            "DrivingStereo",
            top + "/".join(filter(None, [split[:-1], "full-size" * is_full, stem])),
            left,
            tree.first(f"{top}{split}right{dash}image{size}/{stem}.{suffix}"),
            DepthFile(disparity, scale=128 if is_full else 256),
            tuple(calibrations),
            Rig(1003.556 / 881, 0.545),
        )


def _middlebury(tree: Tree) -> Iterator[Frame]:
    """SCENE/{im0.png,im1.png,disp0.pfm or disp0GT.pfm,calib.txt}."""
    for left, found in tree.matching(r"im0\.png"):
        top = found[1]
        disparity = tree.first(f"{top}disp0GT.pfm", f"{top}disp0.pfm")
        yield Frame(
            "Middlebury",
            top.rstrip("/") or "scene",
            left,
            tree.first(f"{top}im1.png"),
            DepthFile(disparity, exact=True, has_sky=False),
            _some(tree.first(f"{top}calib.txt")),
        )


def _scene_flow(tree: Tree) -> Iterator[Frame]:
    """{frames_cleanpass,disparity}/.../{left,right}/N. The final pass serves if it is alone."""
    pattern = r"(\w*_)(clean|final)(pass(?:_webp)?)/((?:.*/)?)left/([^/]+)\.(png|webp)"
    for left, found in tree.matching(pattern):
        top, before, kind, after, middle, stem, suffix = found.groups()
        clean = f"{top}{before}clean{after}/{middle}left/{stem}.{suffix}"
        if kind == "final" and tree.first(clean):
            continue
        folders = "disparity", before.removesuffix("frames_") + "disparity"
        disparity = tree.first(*(f"{top}{folder}/{middle}left/{stem}.pfm" for folder in folders))
        yield Frame(
            "Scene Flow",
            top + middle + stem,
            left,
            tree.first(f"{top}{before}{kind}{after}/{middle}right/{stem}.{suffix}"),
            DepthFile(disparity, exact=True, has_sky=False),
            nominal_rig=Rig((450 if "15mm_focallength" in middle else 1050) / 960, 1.0),
            is_in_metres=False,
        )


def _plain(tree: Tree) -> Iterator[Frame]:
    """{left,right,disparity}/NAME, or NAME_{L,R,disp}; perhaps with calib.txt or camera.json."""
    names = list(tree.names.values())
    views = [name for name in names if is_picture_name(name) and not map_kind(name)]
    partners = dict(find_pairs(views))
    lefts = [name for name in views if eye_of(name) == "l"] if partners else []
    maps = find_maps(lefts, (name for name in names if map_kind(name) == "disparity"))
    for left in lefts:
        beside = (top / file for top in left.parents for file in ("calib.txt", "camera.json"))
        yield Frame(
            "plain",
            without_roles(left) or "pair",
            left,
            partners.get(left),
            DepthFile(maps.get(left)),
            _some(tree.first(*map(Path.as_posix, beside))),
        )


def _some(path: Path | None) -> tuple[Path, ...]:
    return (path,) if path else ()
