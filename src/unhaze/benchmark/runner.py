"""Scoring every entrant on every case, but for what an earlier run has finished."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import tee

from unhaze.batch.jobs import EYES
from unhaze.batch.workers import Workers
from unhaze.benchmark import machine
from unhaze.benchmark.cache import Cache
from unhaze.benchmark.data import Case, DataSet
from unhaze.benchmark.entrants import CLEAR_ROW, Entrant
from unhaze.benchmark.protocol import ScoringProtocol, digest
from unhaze.benchmark.scoring import Scorer, Scores


@dataclass(frozen=True)
class Row:
    """One image. The scores of a whole pair stand with its left view."""

    data: DataSet
    case: Case
    method: str
    view: str
    scores: Scores


@dataclass(frozen=True)
class CheckedCase:
    """A case whose files were read, and agree in size."""

    data: DataSet
    case: Case
    digest: str
    size: str
    frame_px: int


def check_cases(
    protocol: ScoringProtocol, sets: Sequence[DataSet], workers: Workers
) -> Iterator[CheckedCase]:
    def check(case: Case) -> tuple[str, str, int]:
        pictures = protocol.read(case)
        size = "{1}x{0}".format(*pictures.hazy[0].shape)
        return digest([*pictures.hazy, *pictures.clear]), size, pictures.frame_px

    for data in sets:
        for case, found in zip(data.cases, workers.map(check, data.cases), strict=True):
            yield CheckedCase(data, case, *found)


class Bench:
    def __init__(
        self, protocol: ScoringProtocol, entrants: Sequence[Entrant], cache: Cache, workers: Workers
    ) -> None:
        self.protocol, self.entrants, self.cache = protocol, entrants, cache
        on_gpu = any(entrant.record.get("device") == "cuda" for entrant in entrants)
        self.versions, self.device = machine.versions(), machine.device(workers, on_gpu=on_gpu)
        self.rows: list[Row] = []
        self.reused = 0
        self.keys: dict[tuple[str, str, str], str] = {}
        self._workers, self._name = workers, uuid.uuid4().hex

    def run(self, cases: Sequence[CheckedCase]) -> Iterator[None]:
        """Yield after each case."""
        # A user's function may import code that has changed, so its first result joins the key.
        first = cases[0].case
        behaviours = {
            entrant.label: digest(entrant.for_case(first)(self.protocol.read(first).hazy)[0])
            for entrant in self.entrants
            if entrant.has_untracked_code
        }
        plans, to_score = tee(self._plan(checked, behaviours) for checked in cases)
        outcomes = self._workers.map(Scorer.scores, (scorer for _, scorer in to_score))
        for checked, (finished, _), fresh in zip(cases, plans, outcomes, strict=True):
            data, case = checked.data, checked.case
            for label, scores in (finished | fresh).items():
                if label in fresh:
                    self.cache.put(self.keys[data.name, case.name, label], scores)
                views = EYES if len(case.hazy) == 2 else ["single"]
                self.rows += [
                    Row(data, case, label, *row) for row in zip(views, scores, strict=False)
                ]
            yield

    def _plan(
        self, checked: CheckedCase, behaviours: dict[str, str]
    ) -> tuple[dict[str, list[Scores]], Scorer]:
        """Each row's finished scores, which may be none, and a scorer of the rest."""
        data, case = checked.data, checked.case
        maps = case.sample and (case.sample.files, case.sample.parameters)
        shared = checked.digest, maps, self.protocol, self.versions, self.device
        rows: dict[str, Entrant | None] = {entrant.label: entrant for entrant in self.entrants}
        finished, runs = {}, {}
        for label, entrant in (rows | ({CLEAR_ROW: None} if case.sample else {})).items():
            key = digest([shared, entrant and entrant.stamp(case), behaviours.get(label)])
            self.keys[data.name, case.name, label] = key
            finished[label] = self.cache.get(key) or []
            if not finished[label]:
                runs[label] = entrant.for_case(case) if entrant else None
            elif entrant:
                self.reused += 1
        return finished, Scorer(self.protocol, data.folder, case, self._name, runs)
