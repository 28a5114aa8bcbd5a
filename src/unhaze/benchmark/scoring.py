"""Scoring one case. This is the work that a thread, or a cluster's worker, is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from unhaze.batch.jobs import EYES
from unhaze.benchmark.colour import ciede2000
from unhaze.benchmark.data import Case
from unhaze.benchmark.entrants import CaseRunner
from unhaze.benchmark.metrics import psnr, ssim
from unhaze.benchmark.protocol import LEAST_VISIBLE_TRANSMISSION, CasePictures, ScoringProtocol
from unhaze.benchmark.stereo import StereoJudge
from unhaze.core.errors import prefix_errors
from unhaze.datasets.files import read_disparity_px
from unhaze.io.images import read_picture

Scores = dict[str, float]

# The methods that have had their warm-up in this process, by report and label.
_warm: set[tuple[str, str]] = set()


@dataclass(frozen=True)
class Scorer:
    protocol: ScoringProtocol
    folder: Path
    case: Case
    report: str
    runs: dict[str, CaseRunner | None]  # by label; None stands for the clear pair

    def scores(self) -> dict[str, list[Scores]]:
        case = _OpenCase(self.protocol, self.folder, self.case)
        return {
            label: self._timed(case, label, run) if run else [case.judge.score(case.pictures.clear)]
            for label, run in self.runs.items()
        }

    def _timed(self, case: "_OpenCase", label: str, run: CaseRunner) -> list[Scores]:
        images, seconds = run(case.pictures.hazy)
        timing = {}
        if seconds is not None and (self.report, label) not in _warm:
            _warm.add((self.report, label))
            timing["warm_up_seconds"] = seconds
            images, seconds = run(case.pictures.hazy)
        if seconds is not None:
            timing["seconds"] = seconds
        return [view | timing for view in case.score(images)]


@dataclass(frozen=True)
class _OpenCase:
    """Reads each of a case's files when a score first needs it, and keeps it for the others."""

    protocol: ScoringProtocol
    folder: Path
    case: Case

    def score(self, images: Sequence[np.ndarray]) -> list[Scores]:
        variant, scores = self.protocol.ssim, []
        for image, truth in zip(images, self.pictures.clear, strict=True):
            with prefix_errors(str(self.case.hazy[0])):
                scores.append(
                    {
                        "psnr": psnr(image, truth, luma=variant == "luma"),
                        "ssim": ssim(image, truth, variant),
                        "ciede2000": ciede2000(image, truth),
                    }
                )
        if self.case.sample:
            for eye, visible in enumerate(self._visible):
                truth = self.pictures.clear[eye]
                scores[eye]["psnr_visible"] = psnr(
                    images[eye], truth, luma=variant == "luma", where=visible
                )
            scores[0] |= self.judge.score(images)
        return scores

    @cached_property
    def pictures(self) -> CasePictures:
        return self.protocol.read(self.case)

    @cached_property
    def judge(self) -> StereoJudge:
        assert self.case.sample
        disparity_px = read_disparity_px(self.folder, self.case.sample)
        return StereoJudge(self.pictures.clear, disparity_px, self._map("left_filled") > 0)

    @cached_property
    def _visible(self) -> list[np.ndarray]:
        least = LEAST_VISIBLE_TRANSMISSION * 65535
        return [self._map(f"{eye}_transmittance") >= least for eye in EYES]

    def _map(self, role: str) -> np.ndarray:
        assert self.case.sample
        return read_picture(self.case.sample.path(self.folder, role)).pixels[..., 0]
