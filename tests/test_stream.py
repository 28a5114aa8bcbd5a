import cv2
import numpy as np
import pytest
from helpers import dehazed_frame, psnr
from street import street

import unhaze
from unhaze import InputError, Stream

RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def pair(scene):
    return [cv2.resize(view, (370, 250), interpolation=cv2.INTER_AREA) for view in scene.foggy]


def noisy(view, gain=1.0):
    return (view * gain + RNG.normal(0, 2, view.shape)).round().clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("interval_s", [0, 0.2])
@pytest.mark.parametrize("eyes", [1, 2])
def test_a_blinking_lamp_does_not_move_the_background(pair, eyes, interval_s):
    stream, blocks = Stream(interval_s=interval_s), []
    for number in range(60):
        views = [noisy(view) for view in pair[:eyes]]
        for view in views if number // 3 % 2 else []:
            cv2.circle(view, (300, 40), 18, (255, 255, 255), -1)
        result = stream.process(*views, time_s=number / 30)
        background = (result[0] if eyes == 2 else result).image[80:]
        blocks.append(cv2.resize(np.float32(background), (4, 2), interpolation=cv2.INTER_AREA))
    print("largest step", np.abs(np.diff(blocks, axis=0)).mean(3).max())
    assert np.abs(np.diff(blocks, axis=0)).mean(3).max() < 0.5


def test_a_cut_starts_afresh(pair):
    clear = [cv2.resize(view, (370, 250)) for view in street()[0]]
    foggy = [fog.image for fog in unhaze.add_fog(*clear, amount=0.3, airlight=0.7)]
    stream = Stream()
    for number, views in enumerate([pair] * 10 + [foggy] * 2):
        views = list(map(noisy, views))
        left, _ = stream.process(*views, time_s=number / 30)
    alone, _ = unhaze.dehaze_pair(*views)
    assert psnr(left.image, clear[0]) == pytest.approx(psnr(alone.image, clear[0]), abs=1)


def test_a_flash_is_ridden_out_and_a_step_in_exposure_followed(pair):
    stream, gains = Stream(), [1] * 8 + [1.5, 3] + [1] * 3 + [0.7] * 2
    frames = [[noisy(view, gain) for view in pair] for gain in gains]
    results = [stream.process(*views, time_s=number / 30)[0] for number, views in enumerate(frames)]
    assert results[10].airlight == pytest.approx(results[7].airlight, abs=0.001)
    assert results[10].image.mean() == pytest.approx(results[7].image.mean(), abs=0.2)
    at_the_step, _ = unhaze.dehaze_pair(*frames[13])
    for result in results[13:]:
        assert result.airlight == pytest.approx(at_the_step.airlight, abs=0.001)


@pytest.mark.parametrize("interval_s", [0, 0.2])
def test_a_pan_is_steadier_than_frame_by_frame_and_no_worse(scene, interval_s):
    stream, rows = Stream(interval_s=interval_s), []
    for number in range(30):
        window = np.s_[60:400, 8 * number : 8 * number + 480]
        frame, truth = noisy(scene.foggy[0][window]), scene.clear[0][window]
        pair = stream.process(frame, time_s=number / 30).image, dehazed_frame(frame)
        rows.append([(psnr(x, truth), x[:, 240 - 8 * number :][:, :200].mean()) for x in pair])
    scores, levels = np.transpose(rows, (2, 1, 0))
    steps = np.abs(np.diff(levels)).mean(1)
    print("PSNR", scores.mean(1), "steps", steps)
    assert scores[0].mean() > scores[1].mean() - 0.5
    assert steps[0] < steps[1] / 2


def test_bgr_in_and_out(pair):
    left, _ = Stream(bgr=True).process(*(view[..., ::-1] for view in pair), time_s=0)
    assert np.array_equal(left.image[..., ::-1], unhaze.dehaze_pair(*pair)[0].image)


def test_frames_may_change_form_and_time_may_jump(pair):
    stream = Stream()
    for views, time_s in (pair, 5), (pair, 5), ([pair[0][:9, :5, 0]], 5.1), (pair, 1), (pair, None):
        result = stream.process(*views, time_s=time_s)
        assert (result[0] if len(views) == 2 else result).image.shape == views[0].shape
    with pytest.raises(InputError, match="time_s"):
        stream.process(*pair, time_s=float("nan"))


def test_black_bars_stay_and_do_not_sway_the_estimate(photo):
    boxed = np.pad(photo, [(20, 15), (7, 0), (0, 0)], constant_values=3)
    boxed[-9:-5, 50:120] = 255
    result, expected = unhaze.dehaze(boxed), boxed.copy()
    expected[20:-15, 7:] = unhaze.dehaze(photo).image
    assert np.array_equal(result.image, expected)
    assert result.transmission[:18].min() == pytest.approx(1)
    crop = result.dehaze_crop(boxed[10:150, 2:60], top=10, left=2)
    assert np.abs(crop - expected[10:150, 2:60].astype(int)).max() <= 1
