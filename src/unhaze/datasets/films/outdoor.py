"""Telling outdoor scenes from the rest: a linear classifier on DINOv2's features.

The network (Oquab et al., 2023) is small enough to run in NumPy, which spares users torch.
"""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from unhaze.core.errors import InputError, UnhazeError, missing_extra
from unhaze.core.shipped import shipped_file

REPOSITORY, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_PATCH_PX, _GRID, _WIDTH, _HEADS, _LAYERS = 14, 16, 384, 6, 12
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255


class Dino:
    def __init__(self, folder: Path | None = None) -> None:
        path = folder / "model.safetensors" if folder else _download()
        try:
            self._weights = load_file(path)
            [places] = self._weights["embeddings.position_embeddings"]
            grid = places[1:].reshape(37, 37, _WIDTH).transpose(2, 0, 1)
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise InputError(f"{path}: cannot be read as {REPOSITORY}") from error
        resized = [
            cv2.resize(plane, (_GRID, _GRID), interpolation=cv2.INTER_CUBIC) for plane in grid
        ]
        self._places = np.vstack([places[:1], np.reshape(resized, (_WIDTH, -1)).T])

    def features(self, image: np.ndarray) -> np.ndarray:
        """The class token, then the mean patch."""
        tokens = self.tokens(image)
        return np.concatenate([tokens[0], tokens[1:].mean(0)])

    def tokens(self, image: np.ndarray) -> np.ndarray:
        """Of an RGB uint8 picture, squeezed to a square: the class token, then 16x16 patches."""
        square = cv2.resize(image, (_GRID * _PATCH_PX,) * 2, interpolation=cv2.INTER_AREA)
        patches = ((square - _MEAN) / _DEVIATION).reshape(_GRID, _PATCH_PX, _GRID, _PATCH_PX, 3)
        patches = patches.transpose(0, 2, 4, 1, 3).reshape(_GRID**2, -1)
        tokens = self._linear(patches, "embeddings.patch_embeddings.projection")
        tokens = np.vstack([self._weights["embeddings.cls_token"][0], tokens]) + self._places
        for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
            for step, block in ((1, self._attend), (2, self._feed_forward)):
                change = block(self._norm(tokens, f"{layer}.norm{step}"), layer)
                tokens += self._weights[f"{layer}.layer_scale{step}.lambda1"] * change
        return self._norm(tokens, "layernorm")

    def _attend(self, tokens: np.ndarray, layer: str) -> np.ndarray:
        query, key, value = (
            self._linear(tokens, f"{layer}.attention.attention.{name}")
            .reshape(len(tokens), _HEADS, -1)
            .transpose(1, 0, 2)
            for name in ("query", "key", "value")
        )
        scores = query @ key.transpose(0, 2, 1) / (_WIDTH / _HEADS) ** 0.5
        shares = np.exp((scores - scores.max(2, keepdims=True)).clip(-30))
        mixed = (shares @ value / shares.sum(2, keepdims=True)).transpose(1, 0, 2)
        return self._linear(mixed.reshape(tokens.shape), f"{layer}.attention.output.dense")

    def _feed_forward(self, tokens: np.ndarray, layer: str) -> np.ndarray:
        x = self._linear(tokens, f"{layer}.mlp.fc1")
        gelu = 0.5 * x * (1 + np.tanh(0.7978845608 * x * (1 + 0.044715 * x * x)))
        return self._linear(gelu, f"{layer}.mlp.fc2")

    def _linear(self, tokens: np.ndarray, name: str) -> np.ndarray:
        weight = self._weights[f"{name}.weight"]
        return tokens @ weight.reshape(len(weight), -1).T + self._weights[f"{name}.bias"]

    def _norm(self, tokens: np.ndarray, name: str) -> np.ndarray:
        centred = tokens - tokens.mean(1, keepdims=True)
        scaled = centred / np.sqrt(np.square(centred).mean(1, keepdims=True) + 1e-6)
        return scaled * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


class OutdoorClassifier:
    def __init__(self, folder: Path | None = None) -> None:
        self._dino, self._head = Dino(folder), load_file(shipped_file("outdoor", ".safetensors"))
        # The matrix products already use every core, so threads take turns.
        self._lock, self._folder = threading.Lock(), folder

    def __reduce__(self) -> tuple[Callable[[Path | None], "OutdoorClassifier"], tuple[Path | None]]:
        """A cluster's worker reads the weights once, rather than being sent them with each job."""
        return _this_process_classifier, (self._folder,)

    def is_outdoor(self, image: np.ndarray) -> bool:
        with self._lock:
            features = self._dino.features(image)
        return bool(features @ self._head["weight"] + self._head["bias"][0] > 0)


@lru_cache(maxsize=1)
def _this_process_classifier(folder: Path | None) -> OutdoorClassifier:
    return OutdoorClassifier(folder)


def _download() -> Path:
    try:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    except ModuleNotFoundError as error:
        raise missing_extra("downloading the outdoor model", error.name, "films") from error
    except Exception as error:  # Its HTTP client's errors share no narrower base.
        raise UnhazeError(
            f"cannot download {REPOSITORY} from huggingface.co; give a copy as --outdoor-model,"
            " or use --keep-indoor"
        ) from error
