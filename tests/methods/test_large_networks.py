"""Networks whose checkpoints cannot be had, against what their authors' code gave.

Each file in `authors/` holds the names and shapes of the authors' tensors, and 48 values that their
code gave for `seeded.picture` when filled with `seeded.tensor`.
"""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest
import seeded
import torch
from helpers import published_networks
from hypothesis import given
from hypothesis import strategies as st

import unhaze
from unhaze.methods import loading
from unhaze.methods.published import tiling, uhd
from unhaze.methods.published.checkpoints import read_torch
from unhaze.methods.published.tiling import TiledNetwork

NETWORKS = published_networks()
AUTHORS = sorted((Path(__file__).parent / "authors").iterdir())


class Net(torch.nn.Module):
    pass


def as_model(state):
    model = Net()
    for name, tensor in state.items():
        *path, last = name.split(".")
        module = model
        for part in path:
            module = module._modules.setdefault(part, Net())
        module.register_parameter(last, torch.nn.Parameter(tensor))
    return model


def as_its_authors_save_it(name, state):
    if name == "msbdn":
        return as_model(state)
    if name == "dcpdn":
        return {re.sub(r"(denselayer\d+\.[a-z]+)(\d)", r"\1.\2", k): v for k, v in state.items()}
    if name in ("ffanet", "psd"):
        state = {f"module.{key}": tensor for key, tensor in state.items()}
    return {"model": state, "psnrs": [np.float64(30)]} if name == "ffanet" else state


@pytest.mark.parametrize("file", AUTHORS, ids=lambda file: file.name)
def test_it_gives_what_its_authors_code_gave(file, tmp_path):
    facts, path = json.loads(gzip.decompress(file.read_bytes())), tmp_path / "checkpoint"
    name = re.split("[-.]", file.name)[0]
    state = {
        key: seeded.tensor(key, shape, facts["gain"]) for key, shape in facts["shapes"].items()
    }
    is_recent = name in ("dm2fnet", "4kdehazing")
    torch.save(as_its_authors_save_it(name, state), path, _use_new_zipfile_serialization=is_recent)

    result = TiledNetwork(NETWORKS[name], NETWORKS[name].read(path)).in_tiles(
        seeded.picture(*facts["size"])
    )
    assert np.std(facts["probes"]) > 0.02
    assert seeded.probes(result) == pytest.approx(facts["probes"], abs=1e-4)
    for shape in [(1, 1), (33, 70, 3)]:
        image = unhaze.dehaze(np.full(shape, 0.6, np.float32), f"{name}={path}").image
        assert image.shape == shape
        assert np.isfinite(image).all()
    path.unlink()
    loading._load.cache_clear()


def test_loading_is_strict(tmp_path, photo):
    facts = json.loads(gzip.decompress(AUTHORS[0].with_name("ffanet.json.gz").read_bytes()))
    state = {key: torch.zeros(shape) for key, shape in facts["shapes"].items()}
    for wrong in (
        dict(list(state.items())[1:]),
        state | {"extra.bias": torch.zeros(1)},
        state | {"pre.0.bias": torch.zeros(1)},
    ):
        torch.save(wrong, tmp_path / "file")
        with pytest.raises(unhaze.InputError, match="is not a checkpoint of ffanet"):
            unhaze.dehaze(photo, f"ffanet={tmp_path / 'file'}")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_model_that_holds_itself_or_a_script_is_refused(tmp_path):
    model = Net()
    model._modules["again"] = model
    torch.save(model, tmp_path / "loop")
    torch.jit.save(torch.jit.trace(torch.nn.Linear(1, 1), torch.ones(1)), tmp_path / "script")
    for name, cause in (("loop", "holds itself"), ("script", "TorchScript")):
        with pytest.raises(ValueError, match=cause):
            read_torch(tmp_path / name)


def test_4k_dehazing_gives_the_same_in_tiles(monkeypatch):
    torch.manual_seed(0)
    for module, name in ((tiling, "TILE_PX"), (uhd, "GRID_SIDE_PX"), (uhd, "COLOUR_SIDE_PX")):
        monkeypatch.setattr(module, name, 32)
    network, hazy = uhd.NETWORK().eval(), seeded.picture(70, 100)
    torch.testing.assert_close(network.in_tiles(hazy), network(hazy).detach())


@given(st.integers(1, 5000), st.sampled_from(sorted(NETWORKS)))
def test_tiles_suit_their_network_and_cover_each_pixel_once(side, name):
    needs = NETWORKS[name]
    side = max(side + -side % needs.side_multiple, needs.least_side_px)
    total = torch.zeros(side)
    for part, weights in tiling._cut(side, needs.tiling):
        total[part] += weights
        assert part.start % needs.side_multiple == len(weights) % needs.side_multiple == 0
        assert needs.least_side_px <= len(weights) <= 1280
    torch.testing.assert_close(total, torch.ones(side))


def test_faded_tiles_leave_no_seam():
    class Levelled(torch.nn.Module):
        def forward(self, tile):
            assert tile[0, 0].numel() < 2e6
            return tile - tile.mean()

    ramp = torch.linspace(0, 1, 3000).expand(1, 3, 800, -1)
    assert TiledNetwork(NETWORKS["dm2fnet"], Levelled()).in_tiles(ramp).diff().abs().max() < 1 / 255


def test_the_list_says_how_each_was_checked(cli):
    entries = re.split(r"^(?=\S)", cli("methods").out, flags=re.MULTILINE)
    only_seeded = {entry.split()[0] for entry in entries if "seeded weights" in entry}
    assert only_seeded == {re.split("[-.]", file.name)[0] for file in AUTHORS}
