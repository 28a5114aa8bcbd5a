"""Building a set from films: choosing its frames afresh, or taking them from a manifest."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from unhaze.batch.workers import Workers
from unhaze.core.errors import InputError
from unhaze.core.parallel import Done, Item, Progress, or_input_error
from unhaze.datasets.build import Build, Slot
from unhaze.datasets.films.candidates import read_decisions, write_candidates
from unhaze.datasets.films.outdoor import OutdoorClassifier
from unhaze.datasets.films.rendering import Order
from unhaze.datasets.films.selection import SWAPPED, Selector, without_repeats
from unhaze.datasets.films.settled import Asked, Settled, read_settled, write_settled
from unhaze.datasets.films.sources import PairSource, find_sources
from unhaze.datasets.manifest import Sample, read_samples
from unhaze.fog.options import LSFD_BETAS, LSFD_DENSITIES, Relative, draw
from unhaze.fog.scene import RENDERER_VERSION
from unhaze.io.fingerprint import file_hash
from unhaze.io.records import MALFORMED

_BUILDER = {"builder": "movies", "renderer": RENDERER_VERSION}
TEST_SHARE = 0.2


@dataclass(frozen=True)
class FilmSettings:
    seed: int = 0
    law: Relative = field(default_factory=Relative)
    keep_indoor: bool = False


@dataclass(frozen=True)
class RenderTask:
    source: PairSource
    order: Order
    split: str

    def render(self, slot: Slot) -> list[Sample]:
        make = partial(self.order.render, self.source, slot.folder)
        done = slot.ensure(lambda found: Order.of(found) == self.order, make)
        return [replace(sample, split=self.split, sources=self.source.files) for sample in done]


@dataclass
class FilmBuilder:
    output: Path
    workers: Workers
    progress: Progress
    report: Callable[[str], None]
    overwrite: bool
    failures: int = 0

    def choose(
        self, paths: Sequence[Path], settings: FilmSettings, *, asked: Asked, model: Path | None
    ) -> list[Sample]:
        """Cut and screen the films, and render what screening or the reviewer keeps."""
        classifier = None if settings.keep_indoor else OutdoorClassifier(model)
        build = Build(self.output, _BUILDER | asdict(settings), self.overwrite)
        decisions = read_decisions(self.output)
        selector = Selector(self.output, settings.law, classifier)
        found, sources, settled = [], self._sources(paths), read_settled(self.output)
        asked.check(sources)
        for source in sources:
            try:
                wanted = asked.of(source).over(settled.get(source.key, Settled()))
                found += selector.picks(source, wanted, self.progress, self.report)
                settled[source.key] = wanted
            except InputError as error:
                self._fail(str(error))
        if not found:
            build.abandon()
            raise InputError("there are no stereo frames to choose from")
        if vanished := build.expect([pick.candidate.id for pick in found]):
            self.report(f"frames whose film was not read, and that leave the set: {len(vanished)}")
        write_settled(self.output, settled)

        judged = list(self._each(selector.judge, found, "Screening"))
        picks = list(without_repeats(judged, decisions))
        write_candidates(self.output, (pick.candidate for pick in picks))
        kept = [pick for pick in picks if pick.candidate.is_kept(decisions)]
        dropped = [pick.candidate for pick in picks if not pick.candidate.is_kept(decisions)]
        causes = Counter("by review" if c.id in decisions else c.reasons[0] for c in dropped)
        counts = "".join(f"; {cause} {count}" for cause, count in causes.most_common())
        self.report(f"frames kept: {len(kept)} of {len(picks)}{counts}")
        for pick in picks:
            if SWAPPED in pick.candidate.reasons and pick.candidate.id not in decisions:
                self.report(
                    f"{pick.source.paths[0]}: is left out, as its eyes look swapped; settle it"
                    " with --left-first-in or --right-first-in"
                )

        frames = [(pick.source.film, pick.candidate.shot) for pick in kept]
        held_out, jobs = held_out_shots(frames, settings.seed), []
        for pick in kept:
            scene, shot = pick.candidate.id, pick.candidate.shot
            betas = [draw(LSFD_BETAS, settings.seed, scene, n) for n in range(LSFD_DENSITIES)]
            order = Order(scene, shot, pick.place, settings.law, betas, settings.seed)
            jobs.append(RenderTask(pick.source, order, "test" if shot in held_out else "train"))
        return self._render(build, jobs, [candidate.id for candidate in dropped])

    def rebuild(self, paths: Sequence[Path], manifest: Path) -> list[Sample]:
        """Render exactly what a manifest lists, from films of the same content."""
        scenes = defaultdict(list)
        for sample in (wanted := read_samples(manifest)):
            scenes[sample.scene].append(sample)
        try:
            orders = [Order.of(samples) for samples in scenes.values()]
        except MALFORMED as error:
            raise InputError(f"{manifest}: is not the manifest of a set made from films") from error
        sources, jobs = {source.key: source for source in self._sources(paths)}, []
        for order in orders:
            first = scenes[order.scene][0]
            if (key := order.scene.split("/")[0]) not in sources:
                names = " and ".join(file.path for file in first.sources.values())
                raise InputError(f"{manifest}: needs {names}, and no film given has that content")
            jobs.append(RenderTask(sources[key], order, first.split))

        build = Build(self.output, _BUILDER | {"manifest": file_hash(manifest)}, self.overwrite)
        samples, expected = self._render(build, jobs, []), {s.id: s.files for s in wanted}
        if unequal := sum(sample.files != expected.get(sample.id) for sample in samples):
            self.report(
                f"samples whose bytes differ, as other library versions can cause: {unequal}"
            )
        return samples

    def _sources(self, paths: Sequence[Path]) -> list[PairSource]:
        """A film that is given twice, under any name, counts once."""
        sources: dict[str, PairSource] = {}
        found = list(find_sources(paths, self._fail))
        for key, source in self._each(lambda source: (source.key, source), found, "Reading"):
            sources.setdefault(key, source)
        return list(sources.values())

    def _render(
        self, build: Build, jobs: Sequence[RenderTask], dropped: Sequence[str]
    ) -> list[Sample]:
        slotted = [(job, build.slot(job.order.scene)) for job in jobs]
        rendered = self._each(lambda pair: RenderTask.render(*pair), slotted, "Rendering")
        samples = [sample for done in rendered for sample in done]
        # A loader that lists the folders must not find what the reviewer has since rejected.
        for sample in (sample for scene in dropped for sample in build.earlier.get(scene, [])):
            for file in sample.files.values():
                (self.output / file.path).unlink(missing_ok=True)
        build.finish(samples)
        return samples

    def _each(
        self, work: Callable[[Item], Done], items: Sequence[Item], label: str
    ) -> Iterator[Done]:
        """In order, and without the items whose input is bad."""
        outcomes = self.workers.map(or_input_error(work), items)
        for outcome in self.progress(outcomes, label, len(items)):
            if isinstance(outcome, InputError):
                self._fail(str(outcome))
            else:
                yield outcome

    def _fail(self, message: str) -> None:
        self.failures += 1
        self.report(message)


def held_out_shots(frames: Sequence[tuple[str, str]], seed: int) -> set[str]:
    """`frames` holds each one's film and shot, in order. Whole films are held out for testing.

    Of a lone film, one run of shots is, since neighbouring shots often show the same place.
    """
    is_one_film = len({film for film, _ in frames}) == 1
    sizes = Counter(shot if is_one_film else film for film, shot in frames)
    if is_one_film:
        groups = list(sizes)
        start = int(draw((0, len(groups)), seed))
        groups = groups[start:] + groups[:start]
    else:
        # A film goes by its first shot, whose name comes from its content and not from its path.
        firsts = dict(reversed(frames))
        groups = sorted(sizes, key=lambda film: draw((0, 1), seed, firsts[film]))

    chosen, missing = set(), TEST_SHARE * len(frames)
    for group in groups:
        if abs(missing - sizes[group]) < abs(missing):
            chosen.add(group)
            missing -= sizes[group]
    if not chosen and len(groups) > 1:
        chosen = {min(groups, key=sizes.__getitem__)}
    return {shot for film, shot in frames if (shot if is_one_film else film) in chosen}
