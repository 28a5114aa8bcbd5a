"""The authors' checkpoints cannot be kept here, so these write seeded ones in their formats."""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import psnr, published_networks
from scipy import io, ndimage

import unhaze
from unhaze.methods.loading import WEIGHTS_VARIABLE
from unhaze.methods.published import tiling

WEIGHTS = os.environ.get(WEIGHTS_VARIABLE)
HAZY = np.random.default_rng(0).random((3, 38, 46), np.float32)


def seeded(*shape):
    return np.random.default_rng(shape).normal(0.01, 0.1, shape).astype(np.float32)


def convolved(planes, kernels, biases, mode="constant"):
    """Outputs x inputs x rows x columns. MATLAB centres an even kernel a pixel earlier."""
    origin = kernels.shape[-1] % 2 - 1
    return np.array(
        [
            bias
            + sum(
                ndimage.correlate(p, k, mode=mode, origin=origin)
                for p, k in zip(planes, kernel, strict=True)
            )
            for kernel, bias in zip(kernels, biases, strict=True)
        ]
    )


def field(number, content):
    def varint(value):
        return bytes([value & 127 | 128]) + varint(value >> 7) if value > 127 else bytes([value])

    return varint(number << 3 | 2) + varint(len(content)) + content


def aodnet(path):
    maps, layers = [HAZY], []
    for number, inputs in enumerate([[0], [1], [1, 2], [2, 3], [1, 2, 3, 4]], 1):
        size = [1, 3, 5, 7, 3][number - 1]
        blobs = seeded(3, 3 * len(inputs), size, size), seeded(3) + 0.3
        stored = b"".join(field(7, field(5, blob.tobytes())) for blob in blobs)
        layers.append(field(100, field(1, b"conv%d" % number) + stored))
        maps.append(convolved(np.concatenate([maps[i] for i in inputs]), *blobs).clip(0))
    path.write_bytes(b"".join(layers))
    return maps[-1] * HAZY - maps[-1] + 1


def dehazenet(path):
    stored = {}

    def layer(name, planes, outputs, size, gain=1.0):
        weights, biases = seeded(len(planes), size * size, outputs) * gain, seeded(outputs)
        stored.update({f"weights_{name}": weights.squeeze(), f"biases_{name}": biases})
        kernels = [
            [taps.reshape(size, size, order="F") for taps in each]
            for each in weights.transpose(2, 0, 1)
        ]
        return convolved(planes, np.array(kernels), biases, "reflect")

    features = layer("conv1", HAZY - 0.5, 16, 5).reshape(4, 4, 38, 46).max(1)
    scales = np.concatenate([layer(f"conv{n}x{n}", features, 16, n) for n in (3, 5, 7)])
    result = layer("ip", ndimage.maximum_filter(scales, (1, 7, 7)), 1, 6, np.float32(0.04))
    io.savemat(path, stored, appendmat=False)
    return result.clip(0, 1)


def mscnn(path):
    planes, layers = HAZY, []
    for outputs, size in ((6, 7), (5, 5), (10, 3)):
        filters, biases = seeded(size, size, len(planes), outputs) * 5, seeded(outputs)
        layers += [{"filters": filters, "biases": biases}, {"type": "relu"}]
        planes = convolved(planes, filters.transpose(3, 2, 0, 1), biases).clip(0)
        planes = planes.reshape(-1, 19, 2, 23, 2).max((2, 4)).repeat(2, 1).repeat(2, 2)
        if outputs != 10:
            energy = ndimage.correlate1d(planes**2, np.ones(5), 0, mode="constant")
            planes = planes / (1 + 2e-5 * energy) ** 0.75
    layers.append({"filters": seeded(10) / 10, "biases": 0.5})
    io.savemat(path, {"net": {"layers": np.array(layers, object)}}, appendmat=False)
    return 1 / (1 + np.exp(-np.tensordot(seeded(10) / 10, planes, 1)[None] - 0.5))


@pytest.mark.parametrize("make", [aodnet, dehazenet, mscnn])
def test_a_checkpoint_gives_what_scipy_computes_tiled_or_not(tmp_path, monkeypatch, make):
    expected, network = make(tmp_path / "file"), published_networks()[make.__name__]
    wrapped = tiling.TiledNetwork(network, network.read(tmp_path / "file"))
    assert expected.std() > 0.005
    for tile_px in (64, 16):
        monkeypatch.setattr(tiling, "TILE_PX", tile_px)
        result = wrapped.in_tiles(torch.tensor(HAZY)[None])[0].numpy()
        assert result == pytest.approx(expected, abs=1e-4)
    for shape in [(1, 1), (7, 13, 3)]:
        image = np.full(shape, 100, np.uint8)
        assert unhaze.dehaze(image, f"{make.__name__}={tmp_path / 'file'}").image.shape == shape


def test_griddehazenet_reaches_no_farther_than_its_tiles_overlap():
    network = published_networks()["griddehazenet"].build()
    hazy = torch.full((1, 3, 4, 400), 0.5)
    hazy[..., 200:204] = torch.nan
    with torch.inference_mode():
        touched = network(hazy).isnan().any(2).any(1)[0].nonzero()
    reach = published_networks()["griddehazenet"].tiling.reach_px
    assert 200 - reach <= touched.min() < touched.max() <= 203 + reach


@pytest.mark.skipif(not WEIGHTS, reason=f"set {WEIGHTS_VARIABLE} to the authors' checkpoints")
@pytest.mark.parametrize("name", ["aodnet", "dehazenet", "mscnn", "griddehazenet"])
def test_the_authors_weights_take_haze_out(scene, photo, name):
    clear = scene.clear[0, ::4, ::4]
    assert psnr(unhaze.dehaze(photo, name).image, clear) > psnr(photo, clear) + 1


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.parametrize("name", published_networks())
def test_a_foreign_file_is_refused_and_never_run(tmp_path, monkeypatch, photo, name):
    monkeypatch.chdir(tmp_path)
    torch.save({"weight": Trap()}, "trap")
    torch.save({"conv_in.weight": torch.zeros(16, 3, 3, 3)}, "partial")
    Path("pickle").write_bytes(pickle.dumps(Trap(), 2))
    torch.save({"weight": Trap()}, "old", _use_new_zipfile_serialization=False)
    Path("empty").touch()
    for file in ("trap", "old", "partial", "pickle", "empty"):
        with pytest.raises(unhaze.InputError, match=f"{file}: is not a checkpoint of {name}"):
            unhaze.dehaze(photo, f"{name}={file}")
    assert not Path("sprung").exists()


def test_what_is_missing_is_named(tmp_path, monkeypatch, photo):
    monkeypatch.delenv(WEIGHTS_VARIABLE, raising=False)
    with pytest.raises(unhaze.InputError, match=r"dehazenet=FILE.*github.com/caibolun/DehazeNet"):
        unhaze.dehaze(photo, "dehazenet")
    dehazenet(tmp_path / "dehaze.mat")
    monkeypatch.setitem(sys.modules, "scipy.io", None)
    with pytest.raises(unhaze.UnhazeError, match=r"\[networks\]"):
        unhaze.dehaze(photo, f"dehazenet={tmp_path}")
