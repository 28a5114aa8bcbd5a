"""Running published networks as their authors' test scripts do, in tiles if a picture is large."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unhaze.core.errors import InputError, UnhazeError
from unhaze.core.result import Method
from unhaze.io.tensors import is_own_file
from unhaze.methods.adapter import Photo, Restored, each_view
from unhaze.methods.published.checkpoints import TensorMismatchError, is_safetensors
from unhaze.methods.weights import load_network

TILE_PX = 1024


@dataclass(frozen=True)
class Range:
    """A network's value is (value in [0, 1] - centre) / scale, for red, green and blue."""

    centre: tuple[float, ...] = (0,)
    scale: tuple[float, ...] = (1,)


SIGNED = Range((0.5,), (0.5,))


@dataclass(frozen=True)
class Tiling:
    """Tiles see `reach_px` beyond their edges. If that is all a network sees, they are exact.

    Otherwise a picture of up to `whole_megapixels` is not cut, and tiles fade into each other.
    """

    reach_px: int
    fade_px: int = 0
    whole_megapixels: float = 0


# For networks that pool over the picture, or see too far. Cityscapes and 1080p go through whole.
LARGE_AND_FADED = Tiling(reach_px=64, fade_px=128, whole_megapixels=2.2)


# From 3 x H x W in [0, 1] to C x H x W.
Run = Callable[[np.ndarray], np.ndarray]


def _end_to_end(run: Run, photo: Photo) -> Restored:
    return Restored(run(photo.planes))


@dataclass(frozen=True)
class Network:
    read: Callable[[Path], nn.Module]
    tiling: Tiling
    build: Callable[[], nn.Module] | None = None  # for those that `unhaze train` takes
    takes: Range = Range()
    gives: Range = Range()
    side_multiple: int = 1
    least_side_px: int = 1
    restore: Callable[[Run, Photo], Restored] = _end_to_end  # the authors' steps around it

    def __call__(self) -> "TiledNetwork":
        """Untrained."""
        assert self.build
        return TiledNetwork(self, self.build())


class TiledNetwork(nn.Module):
    """A published network that takes N x 3 x H x W in [0, 1], of any size."""

    def __init__(self, spec: Network, module: nn.Module) -> None:
        super().__init__()
        self.spec, self.module = spec, module

    def forward(self, hazy: Tensor) -> Tensor:
        return self._from_network(self.module(self._to_network(hazy)), hazy)

    @torch.inference_mode()
    def in_tiles(self, hazy: Tensor) -> Tensor:
        """`forward` in bounded memory."""
        tiling, whole = self.spec.tiling, self._to_network(hazy)
        height, width = whole.shape[2:]
        if height * width <= tiling.whole_megapixels * 1e6:
            return self._from_network(self.module(whole), hazy)
        if by_tile := getattr(self.module, "by_tile", None):
            run = by_tile(whole)
        else:

            def run(rows: slice, columns: slice) -> Tensor:
                tile = whole[..., rows, columns]
                return self.module(tile.contiguous(memory_format=torch.channels_last))

        total = None
        for (rows, down), (columns, across) in product(_cut(height, tiling), _cut(width, tiling)):
            tile = run(rows, columns)
            total = tile.new_zeros(*tile.shape[:2], height, width) if total is None else total
            total[..., rows, columns] += tile * (down[:, None] * across).to(tile.device)
        assert total is not None
        return self._from_network(total, hazy)

    def _to_network(self, hazy: Tensor) -> Tensor:
        spec = self.spec
        down, across = (
            max(-side % spec.side_multiple, spec.least_side_px - side) for side in hazy.shape[2:]
        )
        centre, scale = _tensors(spec.takes, hazy)
        padded = F.pad(hazy, (0, across, 0, down), mode="replicate")
        return padded.sub_(centre).div_(scale).contiguous(memory_format=torch.channels_last)

    def _from_network(self, result: Tensor, hazy: Tensor) -> Tensor:
        centre, scale = _tensors(self.spec.gives, hazy)
        return torch.addcmul(centre, result[..., : hazy.shape[2], : hazy.shape[3]], scale)


def _tensors(span: Range, like: Tensor) -> list[Tensor]:
    return [like.new_tensor(values).view(-1, 1, 1) for values in (span.centre, span.scale)]


def _cut(side: int, tiling: Tiling) -> list[tuple[slice, Tensor]]:
    """The tiles along one side, and each pixel's weight in each. A pixel's weights add up to 1."""
    margin, tiles = tiling.reach_px + tiling.fade_px // 2, []
    for start in range(0, side, TILE_PX):
        first, end = max(start - margin, 0), min(start + TILE_PX + margin, side)
        past_start = torch.arange(first, end) + 0.5 - start
        rise, fall = (
            ((past_start - edge) / max(tiling.fade_px, 1) + 0.5).clamp(0, 1)
            for edge in (0, TILE_PX)
        )
        rise = rise if start else torch.ones_like(rise)
        tiles.append((slice(first, end), rise - fall * (start + TILE_PX < side)))
    return tiles


def load(name: str, spec: Network, path: Path, device: str) -> Method:
    if device == "cuda" and not torch.cuda.is_available():
        raise UnhazeError(
            f"{name} on cuda needs an NVIDIA GPU, and a CUDA build of torch from pytorch.org"
        )
    is_ours = is_safetensors(path) and is_own_file(path)
    network = load_network(path, name) if is_ours else _read_authors_checkpoint(name, spec, path)
    assert isinstance(network, TiledNetwork)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def run(planes: np.ndarray) -> np.ndarray:
        return network.in_tiles(torch.from_numpy(planes)[None].to(device))[0].cpu().numpy()

    return each_view(partial(spec.restore, run))


def _read_authors_checkpoint(name: str, spec: Network, path: Path) -> TiledNetwork:
    try:
        return TiledNetwork(spec, spec.read(path))
    except ImportError:
        raise
    except TensorMismatchError as error:
        raise InputError(f"{path}: is not a checkpoint of {name}: {error}") from error
    except KeyError as error:
        raise InputError(f"{path}: is not a checkpoint of {name}: it lacks {error}") from error
    except Exception as error:  # Each reader raises whatever a foreign file happens to cause.
        if is_safetensors(path):
            raise InputError(
                f"{path}: is plain safetensors, but {name} is not a PyTorch network by origin;"
                " give its authors' own file"
            ) from error
        raise InputError(
            f"{path}: is not a checkpoint of {name} that can be read safely"
        ) from error
