"""The one table of methods. It is light to import: a method's code loads when it is first used."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from unhaze.core.errors import InputError
from unhaze.core.shipped import shipped_file
from unhaze.methods.method import Method


@dataclass(frozen=True)
class Entry:
    summary: str
    views: str
    trained_on: str
    weights_licence: str


METHODS = {
    "auto": Entry(
        summary="Our own network: row attention and one density a pair, in real time.",
        views="1 or 2",
        trained_on="Rendered fog on clear pairs (KITTI, DrivingStereo, Middlebury, amateur stereo)"
        " and photographs (BSDS500, CID22, COCO and others).",
        weights_licence="Shipped. Some of the training data is non-commercial; see the model card.",
    ),
    "bidnet": Entry(
        summary="BidNet (Pang et al., CVPR 2020), at full size: a slow baseline for road scenes.",
        views="2; a single image is given twice",
        trained_on="The paper's fog on KITTI and DrivingStereo pairs, briefly.",
        weights_licence="Shipped. KITTI is non-commercial; see the model card.",
    ),
}


def load_method(name: str) -> Method:
    """The method called `name`. `NAME=FILE` runs it with a model from `unhaze export`."""
    network, _, file = name.partition("=")
    if network not in METHODS:
        raise InputError(f"there is no method {network!r}; choose from {', '.join(METHODS)}")
    path = Path(file).expanduser() if file else shipped_file(network, ".onnx")
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return _load(network, path.absolute(), path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _load(network: str, path: Path, _modified: int) -> Method:
    from unhaze.methods import auto, bidnet
    from unhaze.methods.runner import Runner

    runner = Runner(path)
    if runner.network != network:
        raise InputError(f"{path}: holds {runner.network}, not {network}")
    return partial({"auto": auto.dehaze, "bidnet": bidnet.dehaze}[network], runner)
