from functools import partial

import numpy as np
import pytest
import torch
from helpers import psnr

import unhaze
from unhaze.auto.losses import auto_loss
from unhaze.auto.network.airlight import towards_typical
from unhaze.auto.network.model import WORKING_SIZE
from unhaze.auto.restore import restore
from unhaze.core.resample import shrink
from unhaze.core.scattering import unveil
from unhaze.core.shipped import shipped_file
from unhaze.fog.synthetic.batches import Batch
from unhaze.methods.bidnet.network import BidNet, StereoTransformation
from unhaze.methods.export import export_onnx
from unhaze.methods.weights import load_network


def shipped(name):
    return load_network(shipped_file(name, ".safetensors"))


def as_tensor(views):
    return torch.tensor(np.array(views)).permute(0, 3, 1, 2) / 255


def as_image(view):
    return view.detach().permute(1, 2, 0).clamp(0, 1).numpy() * 255


@pytest.mark.parametrize(
    ("name", "partner"), [("auto", [0]), ("auto", [1, 0]), ("auto-photo", [0])]
)
def test_shipped_auto_is_what_torch_trained(scene, name, partner):
    small = [
        (view.transpose(1, 2, 0) * 255).round().astype(np.uint8)
        for view in shrink(scene.foggy, WORKING_SIZE)
    ]
    views = as_tensor(small[: len(partner)])
    expected, *_ = restore(shipped(name)(views, torch.tensor(partner)), views)
    if len(partner) == 2:
        result = unhaze.dehaze_pair(*small, look="physical")[0]
    else:
        dehaze = (
            unhaze.Stream(look="physical").process
            if name == "auto"
            else partial(unhaze.dehaze, look="physical")
        )
        result = dehaze(small[0])
    assert np.median(np.abs(result.image - as_image(expected[0]))) < 0.3
    assert psnr(result.image, as_image(expected[0])) > 48


def test_exported_and_shipped_bidnet_are_what_torch_trained(scene, tmp_path):
    views = scene.foggy[:, 200:296, 200:408]
    export_onnx(shipped_file("bidnet", ".safetensors"), tmp_path / "new.onnx")
    expected = shipped("bidnet")(as_tensor(views)).clear
    for method in ("bidnet", f"bidnet={tmp_path / 'new.onnx'}"):
        for result, view in zip(
            unhaze.dehaze_pair(*views, method, look="physical"), expected, strict=True
        ):
            assert np.abs(result.image - as_image(view)).max() < 0.6


def test_matching_finds_the_true_disparity(scene):
    from skimage.data import stereo_motorcycle

    views = torch.tensor(shrink(scene.foggy, WORKING_SIZE))
    offsets = shipped("auto")(views, torch.tensor([1, 0])).offsets_px[0, -1]
    truth = torch.tensor(stereo_motorcycle()[2])[None, None] * WORKING_SIZE[1] / 741
    truth = torch.nn.functional.interpolate(truth, offsets.shape, mode="nearest-exact")[0, 0]
    assert (offsets + truth).abs()[truth.isfinite()].median() < 0.7


def test_single_views_need_no_matching(scene):
    network, views = shipped("auto"), torch.tensor(shrink(scene.foggy, WORKING_SIZE))
    matched, quick = (network(views, torch.arange(2), has_pairs) for has_pairs in (True, False))
    torch.testing.assert_close(quick[:4], matched[:4])


@pytest.mark.parametrize(
    ("physical", "applied", "expected"),
    [(0, 0.25, 0.5), (0.5, 0.5, 0.9), (0, 0.7, 0.9), (0, 1, 0.9)],
    ids=["opaque smoke", "thin smoke", "sky", "untouched sky"],
)
def test_only_thick_smoke_tends_to_a_typical_colour(physical, applied, expected):
    hazy, cells = torch.full((1, 3, 2, 2), 0.9), torch.ones(1, 1, 4, 8)
    change = towards_typical(0.4, hazy, 0.9, cells[..., :2, :2] * physical, cells * applied)
    torch.testing.assert_close(unveil(hazy, applied, 0.9 + change), torch.full_like(hazy, expected))


@pytest.mark.parametrize("level", [0.0, 0.9])
def test_a_blank_batch_has_finite_gradients(level):
    network, views = shipped("auto"), torch.full((2, 3, *WORKING_SIZE), level)
    nothing = torch.zeros(2, 1, *WORKING_SIZE)
    batch = Batch(
        views,
        torch.tensor([1, 0]),
        views,
        nothing,
        torch.full((2, 3, 1, 1), level),
        nothing,
        nothing + 1,
        torch.zeros(2, 1, 1, 1, dtype=torch.bool),
    )
    auto_loss(network(views, batch.partner), batch).backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_stereo_module_is_the_papers_equations():
    torch.manual_seed(0)
    module, (own, other) = StereoTransformation(), torch.randn(2, 1, 16, 5, 9)
    attention = torch.einsum("bchi,bchj->bhij", module.query(own), module.key(other)).softmax(-1)
    expected = torch.einsum("bhij,bchj->bchi", attention, module.value(other))
    torch.testing.assert_close(module(own, other), expected)


def test_bidnet_has_the_size_of_table_1():
    assert sum(parameter.numel() for parameter in BidNet().parameters()) == pytest.approx(
        360_000, rel=0.02
    )
