"""The training loop. To draw its own fog, it needs only torch, NumPy, Pillow and safetensors."""

import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import asdict, astuple, dataclass, fields

import torch
from torch import Tensor

from unhaze.core.errors import InputError, UnhazeError
from unhaze.core.shipped import shipped_file
from unhaze.io.atomic import atomic_write, remove_leftovers_of
from unhaze.io.tensors import interpreting, read_tensors, write_tensors
from unhaze.methods.table import resolve
from unhaze.methods.weights import load_network, save_weights
from unhaze.training.optimiser import Optimiser
from unhaze.training.process_group import ProcessGroup
from unhaze.training.recipe import Recipe, RunFolder
from unhaze.training.tasks import Task

KIND, VERSION = "checkpoint", 1
CHECKPOINT_EVERY_S = 60.0
# A CPU takes a batch in parts that fit its cache.
_PAIRS_A_PART = 4
_MOST_FAILURES_A_STEP = 0.1


@dataclass(frozen=True)
class Point:
    """One row of the curves."""

    step: int
    seconds: float
    loss: float
    held_out_psnr: float


class Trainer:
    """A run, picked up from its checkpoint if it has one."""

    def __init__(self, run: RunFolder) -> None:
        self.run, self.recipe = run, Recipe.load(run.recipe)
        self.processes = ProcessGroup()
        self.device = self.processes.device
        torch.manual_seed(self.recipe.seed)
        self.task: Task = resolve(self.recipe.training.task)(self.recipe, run, self.device)
        self.optimiser = Optimiser(self.task.network, muon=self.recipe.optimiser == "muon")
        self.failures = 0  # parts of batches that were left out for their NaN gradients
        self.curves: list[Point] = []
        if self.processes.leads:
            remove_leftovers_of(vars(run).values())
        if run.checkpoint.exists():
            self._resume()
        elif self.recipe.start != "scratch" or self.recipe.training.backbone:
            shipped = shipped_file(self.recipe.network, ".safetensors")
            start = load_network(shipped if self.recipe.start == "shipped" else run.start)
            self.task.network.load_state_dict(start.state_dict())
        self.step = self.curves[-1].step if self.curves else 0

    @property
    def just_saved(self) -> Point | None:
        """The newest point of the curves, if the last step made it."""
        return self.curves[-1] if self.curves and self.curves[-1].step == self.step else None

    def train(self, *, most_seconds: float = float("inf"), compiled: bool = False) -> Iterator[int]:
        """Yield the step number after each step. Running out of time leaves a checkpoint.

        `compiled` takes minutes to start, then about halves the time of a step on a GPU.
        """
        take_step = self._stepper(compiled=compiled)
        if self.device.type == "cuda":
            torch.set_float32_matmul_precision("high")
            torch.backends.cudnn.benchmark = True
            if self.task.can_replay and self.processes.size == 1:
                take_step = _replayed(take_step)
        started = saved = time.monotonic()
        total, count = torch.zeros((), device=self.device), 0
        while self.step < self.recipe.steps:
            self._seed(self.processes.rank)
            self.optimiser.learning_rate.fill_(learning_rate(self.recipe, self.step))
            total += take_step()
            self.step, count = self.step + 1, count + 1
            now = time.monotonic()
            is_last = self.processes.follow(
                self.step == self.recipe.steps or now - started > most_seconds
            )
            if self.processes.leads and (is_last or now - saved > CHECKPOINT_EVERY_S):
                self._check_gradients(count)
                loss = float(total) / count
                seconds = time.monotonic() - saved + (self.curves[-1].seconds if self.curves else 0)
                self.curves.append(
                    Point(self.step, round(seconds, 1), round(loss, 5), round(self._score(), 3))
                )
                self._save()
                total, count, saved = total.zero_(), 0, time.monotonic()
            yield self.step
            if is_last:
                return

    def _check_gradients(self, steps: int) -> None:
        """Before saving, so that the last good checkpoint stays."""
        failures = int(self.optimiser.failures)
        self.optimiser.failures.zero_()
        self.failures += failures
        if failures > _MOST_FAILURES_A_STEP * steps + 2:
            raise UnhazeError(
                f"{self.run.folder}: {failures} gradients in the last {steps} steps were NaN or"
                " infinite; lower learning_rate in the recipe"
            )

    def _stepper(self, *, compiled: bool) -> Callable[[], Tensor]:
        draw = (
            torch.compile(self.task.draw, dynamic=False)
            if compiled and self.task.can_replay
            else self.task.draw
        )
        loss_of = torch.compile(self.task.loss, dynamic=False) if compiled else self.task.loss
        pairs, processes, on_cpu = (
            self.recipe.batch_pairs,
            self.processes,
            self.device.type == "cpu",
        )
        parts = -(-pairs // _PAIRS_A_PART) if on_cpu else min(processes.size, pairs)

        def losses() -> Iterator[Tensor]:
            for part in range(processes.rank, parts, processes.size):
                if on_cpu:
                    self._seed(part)
                count = len(range(part, pairs, parts))
                yield loss_of(draw(count)) * (count / pairs)

        return lambda: self.optimiser.step(losses(), processes.add_up)

    def _seed(self, part: int) -> None:
        """So a run draws the same, however often it is resumed and by however many processes."""
        torch.manual_seed(zlib.crc32(f"{self.recipe.seed}/{self.step}/{part}".encode()))

    @torch.no_grad()
    def _score(self) -> float:
        """Mean PSNR of held-out scenes, drawn the same each time."""
        torch.manual_seed(0)
        self.task.network.eval()
        rounds = range(8 if self.device.type == "cuda" else 2)
        batches = (self.task.draw(self.recipe.batch_pairs, held_out=True) for _ in rounds)
        scores = list(map(self.task.score, batches))
        self.task.network.train()
        return float(torch.cat(scores).nanmean())

    def _state(self) -> dict[str, Tensor]:
        return self.task.network.state_dict() | self.optimiser.state()

    def _save(self) -> None:
        recipe, rows = asdict(self.recipe), [astuple(point) for point in self.curves]
        save_weights(self.task.network, self.run.weights, recipe, self.step)
        table = [[field.name for field in fields(Point)], *rows]
        with atomic_write(self.run.curves) as temporary:
            temporary.write_text("".join(",".join(map(str, row)) + "\n" for row in table))
        # Last, so that a kill never leaves a finished run with stale weights.
        write_tensors(
            self.run.checkpoint, self._state(), KIND, VERSION, {"recipe": recipe, "curves": rows}
        )

    def _resume(self) -> None:
        tensors, header = read_tensors(self.run.checkpoint, KIND, VERSION)
        state = self._state()
        with interpreting(self.run.checkpoint, KIND):
            if Recipe(**header["recipe"]) == self.recipe and tensors.keys() == state.keys():
                for name, tensor in state.items():
                    tensor.copy_(tensors[name].view_as(tensor))
                self.curves = [Point(int(row[0]), *map(float, row[1:])) for row in header["curves"]]
                return
        raise InputError(
            f"{self.run.checkpoint}: was made with other settings than {self.run.recipe}"
        )


def learning_rate(recipe: Recipe, step: int) -> float:
    if recipe.schedule == "thirds":
        return recipe.learning_rate * 0.1 ** (3 * step // recipe.steps)
    warm_up = (step + 1) / min(200, 1 + recipe.steps // 20)
    return recipe.learning_rate * min(1, warm_up, (1 - step / recipe.steps) / 0.8)


def _replayed(take_step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """`take_step` as a CUDA graph: a small network otherwise waits on its kernel launches."""

    def steps() -> Iterator[Tensor]:
        stream = torch.cuda.Stream()
        for _ in range(3):
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                loss = take_step()
            torch.cuda.synchronize()
            yield loss
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            loss = take_step()
        while True:
            graph.replay()
            yield loss

    return steps().__next__
