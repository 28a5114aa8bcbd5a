import numpy as np
import pytest
import torch
from helpers import psnr, read_corpus, save

from unhaze import InputError
from unhaze.auto.network.parallax import shift_along_rows
from unhaze.fog.synthetic import batches
from unhaze.fog.synthetic.batch_random import BatchRandom
from unhaze.fog.synthetic.crops import add_cutouts
from unhaze.fog.synthetic.jpeg import BlockTransform
from unhaze.training.corpus import CorpusScene, write_corpus
from unhaze.training.prepare import find_sources, prepare_scene
from unhaze.training.scenes import SceneBank

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def scenes(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clear")
    for name, view in zip(
        ("left/1", "right/1", "photo", "photo_disp"), [*scene.clear] * 2, strict=True
    ):
        save(folder / f"{name}.png", view)
    return [
        prepare_scene(source, (256, 640)) for source in find_sources([folder], apart_from=folder)
    ]


def test_pairs_and_photos_are_told_apart(scenes):
    assert [scene.views.shape for scene in scenes] == [(2, 3, 256, 640), (1, 3, 256, 640)]


def with_nearness(scene, folder, stored):
    save(folder / "7.png", scene.clear[0])
    np.save(folder / "7_nearness.npy", stored)
    (source,) = find_sources([folder], apart_from=folder)
    return prepare_scene(source, (256, 640))


def test_a_photograph_takes_its_own_nearness_at_any_size_and_scale(scene, tmp_path):
    steps = np.repeat([[0.0], [20], [40], [80]], 9, 1)
    found = with_nearness(scene, tmp_path, steps).disparity
    assert found.shape == (1, 256, 640)
    assert found[0, 32::64, 100].tolist() == pytest.approx([0, 0.25, 0.5, 1])


@pytest.mark.parametrize("stored", [np.zeros((4, 4)), np.array([[1, np.nan]])])
def test_an_empty_or_sparse_nearness_is_refused(scene, tmp_path, stored):
    with pytest.raises(InputError, match=r"7_nearness\.npy: needs a number at every pixel"):
        with_nearness(scene, tmp_path, stored)


def test_a_folders_name_does_not_make_depth_nearness(tmp_path):
    for name in ("7.png", "7_depth.png"):
        save(tmp_path / "nearness_trial" / name, np.zeros((4, 4), np.uint8))
    (source,) = find_sources([tmp_path], apart_from=tmp_path)
    assert source.nearness is None


def test_photographs_with_sky_are_drawn_more_often():
    black, near = np.zeros((1, 3, 16, 16), np.uint8), np.ones((1, 16, 16), np.float32)
    under_sky = near * (np.arange(16) >= 4)[:, None].astype(np.float32)
    photos = [CorpusScene("a/room", black, near), CorpusScene("a/field", black + 255, under_sky)]
    torch.manual_seed(0)
    random = BatchRandom(2000, CPU, views=1)
    whole = (random.uniform(1, 1),) * 2
    crops = SceneBank(photos, 2, (16, 16), CPU).draw(random, (4, 4), whole, misaligned=False)
    assert crops.views.mean() == pytest.approx(5 / 7, abs=0.03)


def test_packing_keeps_to_its_budget_and_to_the_pictures(scenes, tmp_path):
    write_corpus(scenes, tmp_path / "corpus", most_bytes=200_000)
    assert (tmp_path / "corpus").stat().st_size <= 200_000
    for before, after in zip(scenes, read_corpus(tmp_path / "corpus"), strict=True):
        assert before.name == after.name
        assert psnr(before.views, after.views) > 34
        assert np.abs(before.disparity - after.disparity).mean() < 0.005 * np.ptp(before.disparity)
    with pytest.raises(InputError, match="do not fit"):
        write_corpus(scenes, tmp_path / "corpus", most_bytes=5_000)


@pytest.mark.parametrize("which", [0, 1])
def test_offsets_point_at_the_same_thing_in_the_other_view(scenes, which):
    torch.manual_seed(0)
    random, bank = BatchRandom(24, CPU), SceneBank([scenes[which]], 2, (256, 640), CPU)
    crops = bank.draw(
        random, (96, 256), (random.uniform(0.6, 1), random.uniform(0.6, 1)), misaligned=True
    )
    batch = batches.varied_fog(add_cutouts(crops, random), random, BlockTransform())
    assert all(values.isfinite().all() for values in batch)
    grey, is_paired = batch.target.mean(1, keepdim=True), batch.offset_px.abs().amax((1, 2, 3)) > 0
    aligned, unaligned = (
        (grey - shift_along_rows(grey[batch.partner], batch.offset_px * share))[is_paired]
        .abs()
        .mean()
        for share in (1, 0)
    )
    assert aligned < 0.55 * unaligned


def test_single_views_are_their_own_partners_and_hazier_than_their_targets(scenes):
    torch.manual_seed(0)
    random, bank = BatchRandom(24, CPU, views=1), SceneBank(scenes, 3, (256, 640), CPU)
    crops = bank.draw(random, (96, 256), (random.uniform(0.6, 1),) * 2, misaligned=True)
    batch = batches.varied_fog(add_cutouts(crops, random), random, BlockTransform())
    assert batch.partner.tolist() == list(range(24))
    assert all(len(values) == 24 and values.isfinite().all() for values in batch)
    assert not batch.offset_px.any()
    is_thick = batch.transmission.mean((1, 2, 3)) < 0.6
    hazy, target = (views[is_thick].diff().abs().mean() for views in (batch.hazy, batch.target))
    assert hazy < 0.7 * target
