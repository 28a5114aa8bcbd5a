"""The settings of a training run, and where its files lie."""

import json
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from unhaze.core.errors import InputError
from unhaze.core.text import parse_json, read_settings
from unhaze.io.atomic import atomic_write
from unhaze.methods.table import NETWORKS, Training

VERSION = 1
TRAINABLE = {name: training for name, (_, training) in NETWORKS.items()}
CHOICES = {
    "network": tuple(TRAINABLE),
    "start": ("shipped", "scratch", "given"),
    "labels": ("none", "model"),
    "optimiser": ("muon", "adam"),
    "schedule": ("linear", "thirds"),
    "ablation": ("none", *(name for each in TRAINABLE.values() for name in each.ablations)),
}


@dataclass(frozen=True)
class Recipe:
    """The defaults fine-tune the shipped default model."""

    network: str = "auto"
    start: str = "shipped"
    steps: int = 2000
    batch_pairs: int = 8
    optimiser: str = "muon"
    learning_rate: float = 0.0002
    schedule: str = "linear"
    seed: int = 0
    ablation: str = "none"
    labels: str = "none"
    crop_px: int = 256
    corpus_height: int = 256
    corpus_width: int = 640
    corpus_megabytes: float = 50.0

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if name in CHOICES:
                if value not in CHOICES[name]:
                    raise InputError(f"{name} is {value!r}; choose from {', '.join(CHOICES[name])}")
                continue
            is_number = type(value) in (int, field.type) and 0 <= value < 2**31
            if not is_number or (value == 0 and name != "seed"):
                kind = "whole number" if field.type is int else "number"
                raise InputError(f"{name} is {value!r}; it must be a positive {kind}")
        if self.corpus_height % 16 or self.corpus_width % 16:
            raise InputError("corpus_height and corpus_width must be multiples of 16")
        if self.ablation not in ("none", *self.training.ablations):
            raise InputError(f"{self.network} has no ablation {self.ablation!r}")
        if self.ablation != "none" and self.start != "scratch":
            raise InputError('an ablation needs "start": "scratch"')
        if not self.training.draws_fog and self.start == "shipped":
            raise InputError(f'{self.network} is not shipped, so it needs "start": "scratch"')
        if self.crop_px < (least := self.training.least_crop_px):
            raise InputError(f"{self.network} needs a crop_px above {least - 1}")

    @classmethod
    def for_network(cls, network: str) -> "Recipe":
        recipe = cls(network, start="scratch", optimiser="adam")
        return cls(network) if recipe.training.draws_fog else recipe

    @property
    def training(self) -> Training:
        return TRAINABLE[self.network]

    @property
    def needs_vgg(self) -> bool:
        return self.training.uses_vgg and self.ablation != "no-perceptual"

    @property
    def corpus_size(self) -> tuple[int, int]:
        return self.corpus_height, self.corpus_width

    @classmethod
    def load(cls, path: Path) -> "Recipe":
        try:
            settings: Any = parse_json(read_settings(path))
            if not isinstance(settings, dict):
                raise InputError("a recipe is a JSON object")
            if (version := settings.pop("version", VERSION)) != VERSION:
                raise InputError(f"version is {version!r}, and this unhaze reads {VERSION}")
            if unknown := settings.keys() - {field.name for field in fields(cls)}:
                raise InputError(f"unknown setting {min(unknown)!r}")
            # JSON has one kind of number, so 4500.0 and 1e4 are whole.
            for name in (field.name for field in fields(cls) if field.type is int):
                if isinstance(settings.get(name), float) and settings[name].is_integer():
                    settings[name] = int(settings[name])
            return replace(cls.for_network(settings.get("network", cls.network)), **settings)
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from error

    def save(self, path: Path) -> None:
        with atomic_write(path) as temporary:
            temporary.write_text(json.dumps({"version": VERSION, **asdict(self)}, indent=2) + "\n")


class RunFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.recipe = folder / "recipe.json"
        self.corpus = folder / "corpus.safetensors"
        self.examples = folder / "examples.jsonl"
        self.vgg = folder / "vgg16.safetensors"
        self.start = folder / "start.safetensors"
        self.checkpoint = folder / "checkpoint.safetensors"
        self.weights = folder / "weights.safetensors"
        self.curves = folder / "curves.csv"
        self.plot = folder / "curves.png"
        self.model = folder / "model.onnx"
