"""Scoring every entrant on every case, but for what an earlier run has finished."""

import json
import platform
import sqlite3
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import metadata
from itertools import tee
from pathlib import Path
from typing import Any

import cv2
import pyvips

from unhaze.batch.jobs import EYES
from unhaze.batch.workers import Workers
from unhaze.benchmark.data import Case, DataSet
from unhaze.benchmark.entrants import CLEAR_ROW, Entrant
from unhaze.benchmark.protocol import ScoringProtocol, digest
from unhaze.benchmark.scoring import Scorer, Scores
from unhaze.core.errors import OutputError
from unhaze.core.parallel import available_cores
from unhaze.io.fingerprint import program_fingerprint

CACHE_FILE = ".finished.sqlite"


class Cache(sqlite3.Connection):
    """Finished work, kept in the report's folder under a hash of all that went into it."""

    def get(self, key: str) -> Any:
        row = self.execute("SELECT value FROM work WHERE key = ?", [key]).fetchone()
        return row and json.loads(row[0])

    def put(self, key: str, value: Any) -> None:
        self.execute("REPLACE INTO work VALUES (?, ?)", [key, json.dumps(value)])


@contextmanager
def open_cache(folder: Path) -> Iterator[Cache]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(Cache(folder / CACHE_FILE, isolation_level=None)) as cache:
            # This still survives a kill, and nothing here is worth waiting on the disk for.
            cache.execute("PRAGMA synchronous = OFF")
            cache.execute("CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, value TEXT)")
            yield cache
    except sqlite3.Error as error:
        raise OutputError(f"{folder / CACHE_FILE}: {error}; it is safe to delete") from error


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
        self.versions, self.device = _versions(), _device(workers, on_gpu=on_gpu)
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
                for view, own in zip(views, scores, strict=False):
                    self.rows.append(Row(data, case, label, view, own))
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


def _versions() -> dict[str, str]:
    """Also a hash of this package's code, which changes between its version numbers."""
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    names = "unhaze", "numpy", "numba", "onnxruntime", "torch"
    return {name: installed[name] for name in names if name in installed} | {
        "unhaze_code": program_fingerprint()[:12],
        "opencv": cv2.__version__,
        "libvips": ".".join(str(pyvips.version(part)) for part in range(3)),
        "python": sys.version.split()[0],
    }


def _device(workers: Workers, *, on_gpu: bool) -> str:
    kind = "CUDA for networks, and CPU" if on_gpu else "CPU"
    if workers.cluster:
        return f"{kind}, a Dask cluster"
    sharing = f", {workers.jobs} cases at a time" if workers.jobs > 1 else ""
    return f"{kind}, {available_cores()} cores, {platform.system()} {platform.machine()}{sharing}"
