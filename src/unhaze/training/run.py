"""Filling a run folder with all that the training loop needs."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from safetensors.torch import load_file

from unhaze.core.errors import InputError, UnhazeError
from unhaze.core.parallel import Progress, available_cores, in_order, or_input_error
from unhaze.io.tensors import write_tensors
from unhaze.methods.bidnet.losses import Vgg16Features
from unhaze.training.corpus import CorpusScene, read_fingerprint, write_corpus
from unhaze.training.examples import find_examples, read_examples, write_examples
from unhaze.training.prepare import TrainingPicture, find_sources, prepare_scene
from unhaze.training.recipe import Recipe, RunFolder

VGG_REPOSITORY = "timm/vgg16.tv_in1k"


def prepare_run(
    run: RunFolder,
    recipe: Recipe,
    folders: Sequence[Path],
    *,
    progress: Progress,
    report: Callable[[str], None],
) -> None:
    """Do what is not yet done. A run that has begun keeps its settings and its pictures."""
    has_begun = run.checkpoint.exists()
    if has_begun and Recipe.load(run.recipe) != recipe:
        raise InputError(f"{run.folder}: holds a run with other settings; choose a new folder")
    pictures = run.corpus if recipe.training.draws_fog else run.examples
    if not (folders or pictures.exists()):
        raise InputError(f"{run.folder}: has no pictures yet; name a folder of them")

    def is_due(is_same: Callable[[], bool]) -> bool:
        if pictures.exists() and is_same():
            return False
        if has_begun and pictures.exists():
            raise InputError(f"{run.folder}: holds a run on other pictures; choose a new folder")
        return True

    if folders and recipe.training.draws_fog:
        sources = find_sources(folders, apart_from=run.folder)
        fingerprint = _fingerprint(sources, recipe)
        if is_due(lambda: read_fingerprint(pictures) == fingerprint):
            scenes = _prepare_scenes(sources, recipe, progress, report)
            most_bytes = int(recipe.corpus_megabytes * 1e6)
            write_corpus(scenes, pictures, most_bytes=most_bytes, fingerprint=fingerprint)
    elif folders:
        examples = find_examples(folders, report)
        if is_due(lambda: read_examples(pictures) == examples):
            write_examples(pictures, examples)
    if recipe.needs_vgg and not run.vgg.exists():
        _fetch_vgg(run.vgg)
    recipe.save(run.recipe)


def _fingerprint(sources: Sequence[TrainingPicture], recipe: Recipe) -> str:
    files = [
        (source.name, [path.stat().st_size for path in source.files if path.exists()])
        for source in sources
    ]
    return hashlib.sha256(
        ascii((files, recipe.corpus_size, float(recipe.corpus_megabytes))).encode()
    ).hexdigest()


def _prepare_scenes(
    sources: Sequence[TrainingPicture],
    recipe: Recipe,
    progress: Progress,
    report: Callable[[str], None],
) -> list[CorpusScene]:
    scenes = []
    prepare = partial(prepare_scene, size=recipe.corpus_size)
    outcomes = in_order(or_input_error(prepare), sources, available_cores())
    for outcome in progress(outcomes, "Preparing", len(sources)):
        if isinstance(outcome, InputError):
            report(f"{outcome} (left out)")
        else:
            scenes.append(outcome)
    if not scenes:
        raise InputError("none of the pictures can be trained on")
    pairs = sum(len(scene.views) == 2 for scene in scenes)
    report(f"packing {pairs} pairs and {len(scenes) - pairs} photographs")
    return scenes


def _fetch_vgg(path: Path) -> None:
    from huggingface_hub import hf_hub_download

    try:
        published = load_file(hf_hub_download(VGG_REPOSITORY, "model.safetensors"))
    except OSError as error:
        raise UnhazeError(
            f"cannot download {VGG_REPOSITORY} from huggingface.co for the perceptual loss"
        ) from error
    write_tensors(
        path,
        {name: published[name].half() for name in Vgg16Features().state_dict()},
        "vgg16",
        1,
        {},
    )
