"""What a score or a time depends on, besides the data and the method."""

import platform
import sys
from importlib import metadata
from pathlib import Path

import cv2
import pyvips

from unhaze.batch.workers import Workers
from unhaze.benchmark.protocol import digest
from unhaze.core.parallel import available_cores


def versions() -> dict[str, str]:
    """Also a hash of this package's code, which changes between its version numbers."""
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    names = "unhaze", "numpy", "numba", "onnxruntime", "torch"
    code = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return {name: installed[name] for name in names if name in installed} | {
        "unhaze_code": digest(path.read_bytes() for path in code)[:12],
        "opencv": cv2.__version__,
        "libvips": ".".join(str(pyvips.version(part)) for part in range(3)),
        "python": sys.version.split()[0],
    }


def device(workers: Workers, *, on_gpu: bool) -> str:
    kind = "CUDA for networks, and CPU" if on_gpu else "CPU"
    if workers.cluster:
        return f"{kind}, a Dask cluster"
    sharing = f", {workers.jobs} cases at a time" if workers.jobs > 1 else ""
    return f"{kind}, {available_cores()} cores, {platform.system()} {platform.machine()}{sharing}"
