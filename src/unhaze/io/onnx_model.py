"""Running a network in ONNX Runtime."""

import os
from pathlib import Path

# Otherwise ONNX Runtime stores a device id for its telemetry, and warns where home is read-only.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as status

from unhaze.core.errors import InputError, UnhazeError
from unhaze.core.parallel import available_cores
from unhaze.core.shipped import MODEL_VERSION

# What a run raises when an input does not suit the model.
BAD_INPUT = status.Fail, status.InvalidArgument, status.RuntimeException
# These networks are small: more threads than this only wait on each other.
_MOST_THREADS = 4
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_NO_CUDA = (
    "cuda needs an NVIDIA GPU with its driver, and:"
    ' pip uninstall onnxruntime && pip install "onnxruntime-gpu[cuda,cudnn]>=1.21"'
)


class OnnxModel:
    """One network. Threads may share it."""

    def __init__(self, path: Path, device: str = "cpu") -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(available_cores(), _MOST_THREADS)
        options.log_severity_level = 4
        # Idle workers would otherwise spin on the cores that the full-size pass needs next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers = _cuda_providers() if device == "cuda" else [_CPU]
        try:
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), options, providers, enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            if device == "cuda":
                OnnxModel(path)  # raises if the file is at fault
                raise UnhazeError(_NO_CUDA) from error
            raise InputError(f"{path}: cannot be loaded as an ONNX model") from error
        # If CUDA's libraries do not load, ONNX Runtime goes on without them.
        if device == "cuda" and _CUDA not in self._session.get_providers():
            raise UnhazeError(_NO_CUDA)
        metadata = self._session.get_modelmeta().custom_metadata_map
        if metadata.get("unhaze_version", MODEL_VERSION) != MODEL_VERSION:
            raise InputError(f"{path}: was made by a newer `unhaze export`")
        self.path, self.device = path, device
        self.network: str | None = metadata.get("unhaze_network")  # None if it is not ours
        self.input_names = [tensor.name for tensor in self._session.get_inputs()]
        self.view_shape = self._session.get_inputs()[0].shape[1:]

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, inputs)


def _cuda_providers() -> list[object]:
    if _CUDA not in onnxruntime.get_available_providers() or not hasattr(
        onnxruntime, "preload_dlls"
    ):
        raise UnhazeError(_NO_CUDA)
    onnxruntime.preload_dlls()
    # TF32 keeps 10 bits, and dehazing amplifies the error.
    return [(_CUDA, {"use_tf32": 0}), _CPU]
