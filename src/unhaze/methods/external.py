"""Other people's methods: a Python function, or an ONNX model from image to image."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from unhaze.core.errors import InputError
from unhaze.core.images import check_image, check_same_size, with_channel_axis
from unhaze.core.result import Method, Result
from unhaze.methods.adapter import Photo, Restored, blend

if TYPE_CHECKING:
    from unhaze.io.onnx_model import OnnxModel

_SIDE_MULTIPLE = 64


def find_function(target: str) -> Callable[..., Any]:
    """Its module may lie in the current folder, unless an installed one has its name."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        function = pkgutil.resolve_name(target)
    except Exception as error:  # Importing runs the module, which may raise anything.
        raise InputError(f"{target}: cannot be imported: {error!r}") from error
    if not callable(function):
        raise InputError(f"{target}: is not a function")
    return function


def from_function(target: str) -> Method:
    """It takes H x W x 3 uint8 RGB; if it needs two arguments, it takes and returns a pair."""
    function = find_function(target)
    parameters = inspect.signature(function).parameters.values()
    needed = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)

    def run(photos: Sequence[Photo]) -> Sequence[Any]:
        result = function(*(photo.rgb8.copy() for photo in photos))
        return result if len(photos) == 2 else [result]

    return _adapted(target, run, takes_pair=needed == 2)


def from_onnx(model: "OnnxModel") -> Method:
    """Its one input, or two for a pair, is 1 x 3 x H x W or 1 x H x W x 3 float RGB in [0, 1]."""
    from unhaze.io.onnx_model import BAD_INPUT

    is_planar = model.view_shape[-1:] != [3]

    def run_at(photos: Sequence[Photo], multiple: int) -> list[np.ndarray]:
        _, height, width = photos[0].planes.shape
        padding = [(0, 0), (0, -height % multiple), (0, -width % multiple)]
        batches = [np.pad(photo.planes, padding, "edge")[None] for photo in photos]
        batches = [batch if is_planar else batch.transpose(0, 2, 3, 1) for batch in batches]
        outputs = model(**dict(zip(model.input_names, batches, strict=True)))[: len(photos)]
        if any(output.shape != batches[0].shape for output in outputs):
            raise InputError(f"its output is {outputs[0].shape} for an input of {batches[0].shape}")
        images = [output[0].transpose(1, 2, 0) if is_planar else output[0] for output in outputs]
        return [image[:height, :width] for image in images]

    def run(photos: Sequence[Photo]) -> list[np.ndarray]:
        # A model does not declare that it halves its input, and padding one that does not would
        # change its border.
        try:
            return run_at(photos, 1)
        except (InputError, *BAD_INPUT):
            return run_at(photos, _SIDE_MULTIPLE)

    return _adapted(str(model.path), run, takes_pair=len(model.input_names) == 2)


def _adapted(
    name: str, run: Callable[[Sequence[Photo]], Sequence[Any]], *, takes_pair: bool
) -> Method:
    def method(views: Sequence[np.ndarray], *, strength: float) -> list[Result]:
        photos = list(map(Photo, views))
        try:
            if takes_pair:
                left, right = run([photos[0], photos[-1]])
                images = [left, right]
            else:
                images = [run([photo])[0] for photo in photos]
        except Exception as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{name} failed: {type(error).__name__}: {cause}") from error
        results = []
        for view, image in zip(views, images, strict=False):
            check_image(image, f"the result of {name}")
            check_same_size(view, image, f"the input and the result of {name}")
            results.append(blend(view, Restored(Photo(with_channel_axis(image)).planes), strength))
        return results

    return method
