import pytest
import torch
from safetensors.torch import save_file

import unhaze
from unhaze.methods.published.checkpoints import TensorMismatchError, torch_reader
from unhaze.methods.published.griddehazenet import NETWORK

READ = torch_reader(lambda: torch.nn.Sequential(torch.nn.Linear(2, 1)), [("^fc", "0")])
STATE = {"fc.weight": torch.tensor([[1.0, 2.0]]), "fc.bias": torch.tensor([3.0])}
SAVINGS = {
    "state_dict": lambda state, path: torch.save({"epoch": 3, "state_dict": state}, path),
    "named": lambda state, path: torch.save({"model": "ffa", "model_state_dict": state}, path),
    "compiled": lambda state, path: torch.save({f"_orig_mod.{k}": state[k] for k in state}, path),
    "safetensors": save_file,
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_weights_are_found_however_they_are_wrapped(tmp_path, saving):
    SAVINGS[saving](STATE, tmp_path / "file")
    assert READ(tmp_path / "file")(torch.ones(2)).item() == 6


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"fc.weight": STATE["fc.weight"]}, "lacks the tensor for '0.bias'"),
        (STATE | {"fc.gain": torch.ones(1)}, "unknown tensor 'fc.gain'"),
        (STATE | {"fc.bias": torch.ones(2)}, r"'fc.bias' has shape \(2,\), not \(1,\)"),
    ],
)
def test_a_wrong_tensor_is_named(tmp_path, state, cause):
    torch.save(state, tmp_path / "file")
    with pytest.raises(TensorMismatchError, match=cause):
        READ(tmp_path / "file")


def test_plain_safetensors_are_taken_for_the_authors_weights(tmp_path, photo):
    state = NETWORK.build().state_dict()
    del state["conv_in.bias"]
    save_file(state, tmp_path / "a.safetensors")
    with pytest.raises(unhaze.InputError, match=r"griddehazenet: it lacks .*'conv_in.bias'$"):
        unhaze.dehaze(photo, f"griddehazenet={tmp_path / 'a.safetensors'}")
