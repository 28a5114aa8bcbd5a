"""From films to judged frames. Each step's result is kept, so that a rerun only reads it back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from unhaze.core.parallel import Progress
from unhaze.datasets.films.candidates import PREVIEWS, VERSION, Candidate, preview_path
from unhaze.datasets.films.outdoor import OutdoorClassifier
from unhaze.datasets.films.rendering import Place, flow_of, inside_bars
from unhaze.datasets.films.settled import Settled
from unhaze.datasets.films.shots import Scan, Shot
from unhaze.datasets.films.sources import PairSource
from unhaze.datasets.screening import faults_of
from unhaze.fog.options import LSFD_BETAS, Relative, Weather
from unhaze.fog.relative import relative_scene
from unhaze.geometry.scaling import preview_jpeg, signature
from unhaze.geometry.scene_depth import depth_from_flow
from unhaze.io.atomic import atomic_write
from unhaze.io.packing import Packing
from unhaze.io.records import read_records, write_records
from unhaze.io.video import open_video

_SIGNATURE_SIDE, _SAME_VIEW = 16, 0.9
SWAPPED = "swapped"


@dataclass(frozen=True)
class Pick:
    source: PairSource
    place: Place
    candidate: Candidate
    signature: Sequence[float] = ()
    is_order_settled: bool = False


class Selector:
    def __init__(self, folder: Path, law: Relative, classifier: OutdoorClassifier | None) -> None:
        self._folder, self._law = folder, law
        self._is_outdoor = classifier.is_outdoor if classifier else lambda image: True

    def picks(
        self,
        source: PairSource,
        settled: Settled,
        progress: Progress,
        report: Callable[[str], None],
    ) -> list[Pick]:
        """The frames to judge. Their bars are not found yet."""
        layout, right_first = settled.layout, settled.right_first

        def probe() -> dict[str, Any]:
            packing, told = source.find_packing(layout, right_first)
            return {"packing": packing and asdict(packing), "told": told}

        probed = self._cached(f"{source.key}/packing-{layout}-{right_first}", probe)
        packing = probed["packing"] and Packing(**probed["packing"])
        swapped = bool(right_first) and not packing
        if packing or swapped:
            told = probed["told"] + ", right eye first (as asked)" * swapped
            report(f"{source.paths[0]}: {told}")
        cut = self._cached(f"{source.key}/shots", lambda: _cut(source, progress))
        picks = []
        for number, shot in enumerate(Shot(**shot) for shot in cut["shots"]):
            for frame, pts in shot.picks:
                names = f"{source.key}/{frame:06d}", source.name, f"{source.key}/{number}"
                time_s = round(pts * cut["seconds_a_tick"], 3)
                candidate = Candidate(*names, [shot.start, shot.end], time_s, [])
                place = Place(packing, pts, [], swapped)
                picks.append(Pick(source, place, candidate, (), right_first is not None))
        return picks

    def judge(self, pick: Pick) -> Pick:
        def is_current(found: dict[str, Any]) -> bool:
            paths = (preview_path(self._folder, pick.candidate.id, kind) for kind in PREVIEWS)
            return found["packing"] == pick.place.arrangement and all(map(Path.exists, paths))

        found = self._cached(pick.candidate.id, lambda: self._screen(pick), is_current)
        reasons = [r for r in found["reasons"] if not (r == SWAPPED and pick.is_order_settled)]
        candidate = replace(pick.candidate, reasons=reasons)
        place = replace(pick.place, box=found["box"])
        return replace(pick, place=place, candidate=candidate, signature=found["signature"])

    def _screen(self, pick: Pick) -> dict[str, Any]:
        eyes = pick.place.eyes(pick.source)
        place = replace(pick.place, box=inside_bars(eyes))
        flow = flow_of(place.crop(eyes), pick.source)
        reasons = list(faults_of(flow, self._is_outdoor))
        # A ceiling leans as swapped ground does, so the pair is rejected and not turned round.
        # A video has one order, which one of its frames cannot overrule.
        if not (reasons or pick.source.is_video) and flow.looks_swapped:
            reasons = [SWAPPED]

        scene = relative_scene(flow.views, depth_from_flow(flow.views, flow), self._law)
        hazy, _ = scene.fog(Weather(beta=sum(LSFD_BETAS) / 2))
        nearness = np.asarray(255 * (1 - np.sqrt(scene.distances[0])), np.uint8)
        depth = cv2.applyColorMap(nearness, cv2.COLORMAP_INFERNO)[..., ::-1]
        for kind, image in zip(PREVIEWS, (flow.views[0], depth, hazy.image), strict=True):
            with atomic_write(preview_path(self._folder, pick.candidate.id, kind)) as temporary:
                temporary.write_bytes(preview_jpeg(image))
        found = signature(flow.views[0], _SIGNATURE_SIDE).astype(float).round(4).tolist()
        return {
            "packing": place.arrangement,
            "box": place.box,
            "reasons": reasons,
            "signature": found,
        }

    def _cached(
        self,
        name: str,
        work: Callable[[], dict[str, Any]],
        is_current: Callable[[dict[str, Any]], bool] = bool,
    ) -> dict[str, Any]:
        path = self._folder / ".work" / f"{name}.json"
        stored = read_records(path, VERSION, "record", dict) if path.exists() else []
        if stored and is_current(stored[0]):
            return stored[0]
        write_records(path, VERSION, [work()])
        # Read back, so that a first run sees the same lists and numbers as a later one.
        return read_records(path, VERSION, "record", dict)[0]


def _cut(source: PairSource, progress: Progress) -> dict[str, Any]:
    if not source.is_video:
        return {"seconds_a_tick": 0, "shots": [asdict(Shot(0, 1, [(0, 0)]))]}
    scan = Scan()
    with open_video(source.paths[0]) as video:
        seconds = _whole_seconds(scan.read(video), video.seconds_a_tick, int(video.duration_s))
        for _ in progress(seconds, "Seconds scanned", int(video.duration_s)):
            pass
    return {"seconds_a_tick": video.seconds_a_tick, "shots": list(map(asdict, scan.shots()))}


def _whole_seconds(stamps: Iterator[int], seconds_a_tick: float, most: int) -> Iterator[None]:
    start, told = next(stamps, 0), 0
    for stamp in stamps:
        while told < min((stamp - start) * seconds_a_tick, most):
            told += 1
            yield


def without_repeats(picks: Sequence[Pick], decisions: dict[str, bool]) -> Iterator[Pick]:
    """Of frames that are fit but look the same, the first that the reviewer leaves in stays."""
    kept, count = np.zeros((len(picks), _SIGNATURE_SIDE**2), np.float32), 0
    for pick in picks:
        likeness = kept[:count] @ np.array(pick.signature, np.float32)
        if not pick.candidate.reasons and (likeness > _SAME_VIEW).any():
            pick = replace(pick, candidate=replace(pick.candidate, reasons=["duplicate"]))
        if pick.candidate.is_kept(decisions):
            kept[count], count = pick.signature, count + 1
        yield pick
