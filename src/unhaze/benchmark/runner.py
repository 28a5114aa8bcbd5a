"""Scoring every entrant on every case, one at a time so that the timings are clean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from unhaze.benchmark import machine
from unhaze.benchmark.cache import Cache
from unhaze.benchmark.colour import ciede2000
from unhaze.benchmark.data import Case, DataSet
from unhaze.benchmark.entrants import CLEAR_ROW, Entrant
from unhaze.benchmark.metrics import psnr, ssim
from unhaze.benchmark.protocol import LEAST_VISIBLE_TRANSMISSION, Pictures, Protocol, digest
from unhaze.benchmark.stereo import StereoJudge
from unhaze.core.errors import naming
from unhaze.datasets.files import read_disparity_px
from unhaze.io.images import read_picture
from unhaze.pipeline.jobs import EYES

Scores = dict[str, float]


@dataclass(frozen=True)
class Row:
    """One image. The scores of a whole pair stand with its left view."""

    data: DataSet
    case: Case
    method: str
    view: str
    scores: Scores


@dataclass(frozen=True)
class Checked:
    """A case whose files were read, and agree in size."""

    data: DataSet
    case: Case
    digest: str
    size: str
    frame_px: int


def check_case(protocol: Protocol, data: DataSet, case: Case) -> Checked:
    pictures = protocol.read(case)
    size = "{1}x{0}".format(*pictures.hazy[0].shape)
    return Checked(data, case, digest([*pictures.hazy, *pictures.clear]), size, pictures.frame_px)


class Scorer:
    """Reads a case's files only if a score is needed."""

    def __init__(self, protocol: Protocol, data: DataSet, case: Case) -> None:
        self._protocol, self._folder, self._case = protocol, data.folder, case

    @cached_property
    def pictures(self) -> Pictures:
        return self._protocol.read(self._case)

    def score(self, images: Sequence[np.ndarray]) -> list[Scores]:
        variant, scores = self._protocol.ssim, []
        for image, truth in zip(images, self.pictures.clear, strict=True):
            with naming(str(self._case.hazy[0])):
                scores.append(
                    {
                        "psnr": psnr(image, truth, luma=variant == "luma"),
                        "ssim": ssim(image, truth, variant),
                        "ciede2000": ciede2000(image, truth),
                    }
                )
        if self._case.sample:
            for eye, visible in enumerate(self._visible):
                truth = self.pictures.clear[eye]
                scores[eye]["psnr_visible"] = psnr(
                    images[eye], truth, luma=variant == "luma", where=visible
                )
            scores[0] |= self.judge.score(images)
        return scores

    @cached_property
    def judge(self) -> StereoJudge:
        assert self._case.sample
        disparity_px = read_disparity_px(self._folder, self._case.sample)
        return StereoJudge(self.pictures.clear, disparity_px, self._map("left_filled") > 0)

    @cached_property
    def _visible(self) -> list[np.ndarray]:
        least = LEAST_VISIBLE_TRANSMISSION * 65535
        return [self._map(f"{eye}_transmittance") >= least for eye in EYES]

    def _map(self, role: str) -> np.ndarray:
        assert self._case.sample
        return read_picture(self._case.sample.path(self._folder, role)).pixels[..., 0]


class Bench:
    def __init__(self, protocol: Protocol, entrants: Sequence[Entrant], cache: Cache) -> None:
        self.protocol, self.entrants, self.cache = protocol, entrants, cache
        self.versions, self.device = machine.versions(), machine.device()
        self.rows: list[Row] = []
        self.reused = 0
        self.keys: dict[tuple[str, str, str], str] = {}
        self._warm: set[str] = set()
        self._behaviours: dict[str, str] = {}

    def run(self, cases: Sequence[Checked]) -> Iterator[None]:
        """Yield after each case."""
        for checked in cases:
            data, case = checked.data, checked.case
            scorer = Scorer(self.protocol, data, case)
            maps = case.sample and (case.sample.files, case.sample.parameters)
            shared = checked.digest, maps, self.protocol, self.versions, self.device
            for entrant in self.entrants:
                if entrant.may_drift and entrant.label not in self._behaviours:
                    # Its answer to the first case stands in for whatever it rests on.
                    images = entrant.run(case, scorer.pictures.hazy)[0]
                    self._behaviours[entrant.label] = digest(images)
                    self._warm.add(entrant.label)
                key = digest([shared, entrant.stamp(case), self._behaviours.get(entrant.label)])
                self.keys[data.name, case.name, entrant.label] = key
                views = EYES if len(case.hazy) == 2 else ["single"]
                for view, scores in zip(
                    views, self._scores(key, entrant, case, scorer), strict=True
                ):
                    self.rows.append(Row(data, case, entrant.label, view, scores))
            if case.sample:
                key = digest([shared, CLEAR_ROW])
                scores = self.cache.get(key) or scorer.judge.score(scorer.pictures.clear)
                self.cache.put(key, scores)
                self.rows.append(Row(data, case, CLEAR_ROW, EYES[0], scores))
            yield

    def _scores(self, key: str, entrant: Entrant, case: Case, scorer: Scorer) -> list[Scores]:
        if finished := self.cache.get(key):
            self.reused += 1
            return finished
        images, seconds = entrant.run(case, scorer.pictures.hazy)
        timing: dict[str, Any] = {}
        if seconds is not None and entrant.label not in self._warm:
            self._warm.add(entrant.label)
            timing["warm_up_seconds"] = seconds
            images, seconds = entrant.run(case, scorer.pictures.hazy)
        if seconds is not None:
            timing["seconds"] = seconds
        scores = [view | timing for view in scorer.score(images)]
        self.cache.put(key, scores)
        return scores
