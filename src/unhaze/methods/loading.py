"""From what a user types, such as `dcp` or `aodnet=FILE`, to a method that is ready to run."""

import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from unhaze.core.errors import InputError, missing_extra
from unhaze.core.images import PIXEL_LIMIT
from unhaze.core.result import Method
from unhaze.core.shipped import shipped_file
from unhaze.methods.adapter import each_view
from unhaze.methods.external import from_function, from_onnx
from unhaze.methods.table import METHODS, Entry, resolve

# A folder of checkpoints may be named in place of the file, if the file keeps its published name.
WEIGHTS_VARIABLE = "UNHAZE_WEIGHTS"
_OUTSIDE = Entry("A user's own method.", most_megapixels=PIXEL_LIMIT / 1e6)
_FUNCTION = re.compile(r"[\w.]{2,}:[\w.]+|\w:\w+")


@dataclass(frozen=True)
class Choice:
    name: str
    weights: Path | None = None
    function: str | None = None

    @property
    def entry(self) -> Entry | None:
        return None if self.function else METHODS.get(self.name)

    @property
    def look(self) -> str:
        """Other people's methods are left as they were published."""
        return self.entry.look if self.entry else "physical"

    @property
    def text(self) -> str:
        """What names it from any folder, and whatever the environment."""
        if self.weights is None or self.weights == shipped_file(self.name, ".onnx"):
            return f"{self.name}={self.function}" if self.function else self.name
        return str(self.weights) if "=" in self.name else f"{self.name}={self.weights}"

    def load(self, device: str = "cpu") -> tuple[Method, Entry]:
        """The method, and the entry of what its file turned out to hold."""
        if device != "cpu" and not self.weights:
            raise InputError(f"{self.name} is not a network, so it runs only on the CPU")
        return _load(self, device, self.weights and self.weights.stat().st_mtime_ns)


def split_label(text: str) -> tuple[str, str]:
    """`NAME=TARGET` as its parts. A bare file or function names itself."""
    name, equals, target = text.partition("=")
    if equals and not Path(text).exists():
        return name, target
    return (text, "") if text in METHODS else (Path(text).name or text, text)


def choose(text: str) -> Choice:
    """Read `NAME`, `NAME=WEIGHTS`, `[NAME=]MODEL.onnx` or `[NAME=]package.module:function`."""
    if not isinstance(text, str):
        raise InputError(f"method must be a name, not {type(text).__name__}")
    name, target = split_label(text)
    entry, path = METHODS.get(name), Path(target).expanduser()
    if _FUNCTION.fullmatch(target) and not path.exists():
        return Choice(name, function=target)
    if path.suffix.lower() == ".onnx" and not (entry and entry.kind == "onnx"):
        return Choice(name if entry is None else f"{name} (ONNX)", _existing(path))
    if entry is None:
        raise InputError(
            f"there is no method {name!r}; choose from {', '.join(METHODS)},"
            " or give MODEL.onnx or package.module:function"
        )
    if entry.checkpoint:
        return Choice(name, _checkpoint(name, entry, target))
    if entry.kind == "onnx":
        return Choice(name, _existing(path if target else shipped_file(name, ".onnx")))
    if target:
        raise InputError(f"{name} takes no weights")
    return Choice(name)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return path.absolute()


def _checkpoint(name: str, entry: Entry, target: str) -> Path:
    path = Path(target or os.environ.get(WEIGHTS_VARIABLE, "")).expanduser()
    if target and path.name == entry.unused_checkpoint:
        path = path.parent
    if target and not path.is_dir():
        return _existing(path)
    searches = target or WEIGHTS_VARIABLE in os.environ
    places = [path / str(entry.checkpoint), path / name / str(entry.checkpoint)] if searches else []
    for place in filter(Path.is_file, places):
        return place.absolute()
    raise InputError(f"{name} needs its weights, as {name}=FILE. {entry.weights}")


@lru_cache(maxsize=32)
def _load(choice: Choice, device: str, _modified: int | None) -> tuple[Method, Entry]:
    entry = choice.entry
    if choice.function:
        return from_function(choice.function), _OUTSIDE
    if entry and entry.kind == "prior":
        return each_view(resolve(entry.code), side_by_side=True), entry
    assert choice.weights
    if entry and entry.kind == "torch":
        try:
            load = resolve("methods.published.tiling:load")
            return load(choice.name, resolve(entry.code), choice.weights, device), entry
        except ModuleNotFoundError as error:
            raise missing_extra(choice.name, error.name, "networks") from error

    from unhaze.io.onnx_model import OnnxModel

    model = OnnxModel(choice.weights, device)
    if entry and model.network != choice.name:
        held = model.network or "another network"
        raise InputError(f"{choice.weights}: holds {held}, not {choice.name}")
    entry = METHODS.get(model.network or "")
    return (resolve(entry.code)(model), entry) if entry else (from_onnx(model), _OUTSIDE)
