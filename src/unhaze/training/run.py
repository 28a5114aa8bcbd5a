"""Filling a run folder with all that the training loop needs."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from unhaze.core.errors import InputError, UnhazeError
from unhaze.core.parallel import Progress, available_cores, in_order, or_input_error
from unhaze.io.claims import Claim, Origin, check_free
from unhaze.io.fingerprint import fingerprint
from unhaze.io.tensors import interpreting, read_tensors, write_tensors
from unhaze.methods import weights
from unhaze.methods.bidnet.losses import Vgg16Features
from unhaze.methods.weights import build_network, load_network, save_weights
from unhaze.training.corpus import CorpusScene, read_fingerprint, write_corpus
from unhaze.training.data_manifest import listed_sources
from unhaze.training.examples import find_examples, read_examples, write_examples
from unhaze.training.labeller import Labeller
from unhaze.training.prepare import TrainingPicture, find_sources, prepare_scene
from unhaze.training.recipe import Recipe, RunFolder

VGG_REPOSITORY = "timm/vgg16.tv_in1k"


def prepare_run(
    run: RunFolder,
    recipe: Recipe,
    folders: Sequence[Path],
    *,
    data_manifest: Path | None = None,
    start: Path | None = None,
    progress: Progress,
    report: Callable[[str], None],
    overwrite: bool = False,
) -> None:
    """Do what is not yet done. A run that has begun keeps its settings and its pictures."""
    if recipe.start == "given" and not (start or run.start.exists()):
        raise InputError("the recipe starts from given weights; name them with --start")
    pictures = run.corpus if recipe.training.draws_fog else run.examples
    if not (folders or pictures.exists()):
        raise InputError(f"{run.folder}: has no pictures yet; name a folder of them")
    stored = _stored_recipe(run)
    has_begun = _check_files(run, stored, recipe, overwrite=overwrite)
    changes = ["with other settings"] if stored != recipe else []

    def start_over_if_changed() -> None:
        if has_begun and changes and not overwrite:
            raise InputError(f"{run.folder}: holds a run {changes[0]}; choose a new folder")
        if changes or not has_begun:
            run.checkpoint.unlink(missing_ok=True)

    def is_due(is_same: Callable[[], bool]) -> bool:
        is_other = pictures.exists() and not is_same()
        changes.extend(["on other pictures"] * is_other)
        start_over_if_changed()
        return is_other or not pictures.exists()

    if folders and recipe.training.draws_fog:
        if data_manifest:
            sources = [each for root in folders for each in listed_sources(data_manifest, root)]
        else:
            sources = find_sources(folders, apart_from=run.folder)
        wanted = _fingerprint(sources, recipe)
        if is_due(lambda: read_fingerprint(pictures) == wanted):
            scenes = _prepare_scenes(sources, recipe, progress, report)
            most_bytes = int(recipe.corpus_megabytes * 1e6)
            write_corpus(scenes, pictures, most_bytes=most_bytes, fingerprint=wanted)
    elif folders:
        examples = find_examples(folders, report)
        if is_due(lambda: read_examples(pictures) == examples):
            write_examples(pictures, examples)
    else:
        start_over_if_changed()
    if recipe.needs_vgg and not run.vgg.exists():
        _fetch_vgg(run.vgg)
    if not run.checkpoint.exists() and (
        start or (recipe.start == "scratch" and recipe.training.backbone)
    ):
        _write_start(run, recipe, start)
    if stored != recipe:
        recipe.save(run.recipe)


def claim_model(trained: Path, model: Path, *, overwrite: bool) -> Claim:
    """A run's weights change as it trains, so its exports count as made from its inputs."""
    run = RunFolder(trained.parent)
    is_run = trained == run.weights and all(map(Path.exists, (run.recipe, run.corpus)))
    source = fingerprint(run.recipe, run.corpus) if is_run else fingerprint(trained)
    is_own = is_run and run.model.is_file() and b"unhaze_network" in run.model.read_bytes()
    return Claim({model: Origin(source)}, overwrite, adopted=[run.model] * is_own)


def _stored_recipe(run: RunFolder) -> Recipe | None:
    try:
        return Recipe.load(run.recipe)
    except InputError:
        return None


def _check_files(run: RunFolder, stored: Recipe | None, wanted: Recipe, *, overwrite: bool) -> bool:
    """Raises if the folder holds files that are not its run's. True if that run has begun."""
    is_prepared = stored is not None and (run.corpus.exists() or run.examples.exists())
    has_own_weights = stored is not None and _recipe_of(run.weights) == stored
    # The first weights are saved just before the first checkpoint, and the plot after it.
    has_begun = stored is not None and (
        run.checkpoint.exists() or (is_prepared and has_own_weights and not run.plot.exists())
    )
    owned = {run.recipe: has_begun or is_prepared or stored == wanted}
    owned[run.start] = owned[run.recipe] or wanted.start == "shipped"
    owned[run.weights] = has_begun and has_own_weights
    owned |= dict.fromkeys((run.checkpoint, run.curves, run.plot), has_begun)
    for path in (path for path, is_own in owned.items() if not is_own):
        check_free(path, overwrite=overwrite)
    if has_begun and run.corpus.exists():
        claim_model(run.weights, run.model, overwrite=overwrite).check()
    elif wanted.training.draws_fog:
        check_free(run.model, overwrite=overwrite)
    return has_begun


def _recipe_of(path: Path) -> Recipe | None:
    try:
        with interpreting(path, weights.KIND):
            return Recipe(**read_tensors(path, weights.KIND, weights.VERSION)[1]["recipe"])
    except InputError:
        return None


def _fingerprint(sources: Sequence[TrainingPicture], recipe: Recipe) -> str:
    files = [
        (source.name, [path.stat().st_size for path in source.files if path.exists()])
        for source in sources
    ]
    settings = files, recipe.corpus_size, float(recipe.corpus_megabytes)
    labelled = [(s.sequence, s.is_foggy) for s in sources if recipe.labels == "model" or s.sequence]
    return hashlib.sha256(ascii((*settings, *labelled)).encode()).hexdigest()


def _prepare_scenes(
    sources: Sequence[TrainingPicture],
    recipe: Recipe,
    progress: Progress,
    report: Callable[[str], None],
) -> list[CorpusScene]:
    scenes = []
    labeller = Labeller() if recipe.labels == "model" else None
    prepare = partial(prepare_scene, size=recipe.corpus_size, labeller=labeller)
    outcomes = in_order(or_input_error(prepare), sources, available_cores())
    for outcome in progress(outcomes, "Preparing", len(sources)):
        if isinstance(outcome, InputError):
            report(f"{outcome} (left out)")
        else:
            scenes.append(outcome)
    if not scenes:
        raise InputError("none of the pictures can be trained on")
    pairs = sum(len(scene.views) == 2 for scene in scenes)
    hazy = sum(scene.haze != "none" for scene in scenes)
    if hazy == len(scenes):
        raise InputError("all of the pictures are hazy, and training needs clear ones too")
    of_haze = f", {hazy} of them of real haze" if hazy else ""
    report(f"packing {pairs} pairs and {len(scenes) - pairs} photographs{of_haze}")
    return scenes


def _write_start(run: RunFolder, recipe: Recipe, start: Path | None) -> None:
    """The weights of `start` may be those of a network that this one has grown from."""
    torch.manual_seed(recipe.seed)
    network: Any = build_network(recipe.network, recipe.ablation)
    given = load_network(start) if start else None
    if given and not isinstance(network, type(given)):
        raise InputError(f"{start}: holds a network that {recipe.network} cannot start from")
    if recipe.training.backbone and not hasattr(given, "backbone"):
        published = _download(recipe.training.backbone)
        network.backbone.load_state_dict(network.backbone.folded(published))
    network.load_state_dict(given.state_dict() if given else {}, strict=False)
    save_weights(network, run.start, asdict(recipe), 0)


def _download(repository: str) -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download

    try:
        return load_file(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # Its HTTP client's errors share no narrower base.
        raise UnhazeError(f"cannot download {repository} from huggingface.co") from error


def _fetch_vgg(path: Path) -> None:
    published = _download(VGG_REPOSITORY)
    write_tensors(
        path,
        {name: published[name].half() for name in Vgg16Features().state_dict()},
        "vgg16",
        1,
        {},
    )
