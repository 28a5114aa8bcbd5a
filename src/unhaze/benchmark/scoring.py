"""Scoring one case. This is the work that a thread, or a cluster's worker, is given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from unhaze.batch.jobs import EYES
from unhaze.benchmark.data import Case
from unhaze.benchmark.entrants import CaseRunner
from unhaze.benchmark.metrics import ciede2000, psnr, ssim
from unhaze.benchmark.protocol import LEAST_VISIBLE_TRANSMISSION, CasePictures, ScoringProtocol
from unhaze.core.errors import prefix_errors
from unhaze.datasets.files import read_disparity_px
from unhaze.geometry.matching import semi_global
from unhaze.geometry.reprojection import fill_from_behind, matching_columns, reproject
from unhaze.io.images import read_picture

BAD_PX, BAD_SHARE = 3.0, 0.05
Scores = dict[str, float]

# The methods that have had their warm-up in this process, by report and label.
_warm: set[tuple[str, str]] = set()


class StereoJudge:
    """Scores pairs of one scene, at the left pixels whose disparity was measured and is in view."""

    def __init__(
        self, clear: Sequence[np.ndarray], disparity_px: np.ndarray, filled: np.ndarray
    ) -> None:
        columns, inside = matching_columns(disparity_px)
        in_front_px = np.take_along_axis(reproject(disparity_px), columns, 1)
        self._left = np.nonzero(inside & ~filled & (in_front_px <= disparity_px + 1))
        self._right = self._left[0], columns[self._left]
        self._truth_px = disparity_px[self._left]
        self._clear_gap = self._gap(clear)

    def score(self, views: Sequence[np.ndarray]) -> dict[str, float]:
        """`bad_matches` is KITTI's D1 percentage. `disagreement` is in code values.

        It compares the eyes' errors, so what the cameras see differently in clear air cancels.
        """
        if not self._truth_px.size:
            return dict.fromkeys(("bad_matches", "disparity_error_px", "disagreement"), math.nan)
        least_px, most_px = np.percentile(self._truth_px, [0.1, 99.9])
        matched = semi_global(views[0], views[1], min(int(least_px), 0), int(most_px) + 8)
        error_px = np.abs(np.nan_to_num(fill_from_behind(matched)[self._left]) - self._truth_px)
        is_bad = error_px > np.maximum(BAD_PX, BAD_SHARE * np.abs(self._truth_px))
        return {
            "bad_matches": 100 * float(is_bad.mean()),
            "disparity_error_px": float(error_px.mean()),
            "disagreement": float(np.abs(self._gap(views) - self._clear_gap).mean()),
        }

    def _gap(self, views: Sequence[np.ndarray]) -> np.ndarray:
        return views[0][self._left].astype(np.int16) - views[1][self._right]


@dataclass(frozen=True)
class Scorer:
    """Reads each of a case's files when a score first needs it, and keeps it for the others."""

    protocol: ScoringProtocol
    folder: Path
    case: Case
    report: str
    runs: dict[str, CaseRunner | None]  # by label; None stands for the clear pair

    def scores(self) -> dict[str, list[Scores]]:
        # The pictures are kept on a copy, so that they are freed while the caller holds this one.
        case = replace(self)
        return {
            label: case._timed(label, run) if run else [case.judge.score(case.pictures.clear)]
            for label, run in self.runs.items()
        }

    def _timed(self, label: str, run: CaseRunner) -> list[Scores]:
        images, seconds = run(self.pictures.hazy)
        timing = {}
        if seconds is not None and (self.report, label) not in _warm:
            _warm.add((self.report, label))
            timing["warm_up_seconds"] = seconds
            images, seconds = run(self.pictures.hazy)
        if seconds is not None:
            timing["seconds"] = seconds
        return [view | timing for view in self._score(images)]

    def _score(self, images: Sequence[np.ndarray]) -> list[Scores]:
        variant, scores = self.protocol.ssim, []
        luma = variant == "luma"
        for eye, (image, truth) in enumerate(zip(images, self.pictures.clear, strict=True)):
            with prefix_errors(str(self.case.hazy[0])):
                view = {"psnr": psnr(image, truth, luma=luma), "ssim": ssim(image, truth, variant)}
            view["ciede2000"] = ciede2000(image, truth)
            if self.case.sample:
                view["psnr_visible"] = psnr(image, truth, luma=luma, where=self._visible[eye])
            scores.append(view)
        if self.case.sample:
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
