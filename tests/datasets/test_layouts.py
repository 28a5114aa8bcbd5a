from pathlib import Path

import numpy as np
import pytest
import street
from helpers import displayed, save

from unhaze.datasets.files import read_disparity_px
from unhaze.datasets.layouts import find_frames
from unhaze.datasets.manifest import read_set

VIEWS, (DISPARITY, _) = street.street()
KITTI = (DISPARITY * 256).astype(np.uint16)
DRIVE = "2018-07-11"

# Left, right, disparity and its content, calibration and its content, split.
LAYOUTS = {
    "cityscapes": (
        "a/leftImg8bit/val/ulm/ulm_0_1_leftImg8bit.png",
        "b/rightImg8bit/val/ulm/ulm_0_1_rightImg8bit.png",
        *("c/disparity/val/ulm/ulm_0_1_disparity.png", KITTI + 1),
        *("d/camera/val/ulm/ulm_0_1_camera.json", street.CITYSCAPES, "val"),
    ),
    "kitti 2015": (
        *("training/image_2/000007_10.png", "training/image_3/000007_10.png"),
        *("training/disp_occ_0/000007_10.png", KITTI),
        *("raw/2011_09_26/calib_cam_to_cam.txt", street.KITTI_2015, "train"),
    ),
    "kitti 2012": (
        *("testing/colored_0/000007_10.png", "testing/colored_1/000007_10.png"),
        *("testing/disp_noc/000007_10.png", KITTI),
        *("testing/calib/000007.txt", street.KITTI_2012, "test"),
    ),
    "drivingstereo": (
        *(f"train-left-image/{DRIVE}/{DRIVE}_1.jpg", f"train-right-image/{DRIVE}/{DRIVE}_1.jpg"),
        *(f"train-disparity-map/{DRIVE}/{DRIVE}_1.png", KITTI),
        *(f"half-image-calib/{DRIVE}.txt", street.DRIVING_STEREO, "train"),
    ),
    "drivingstereo at full size": (
        *(f"left-image-full-size/{DRIVE}_1.png", f"right-image-full-size/{DRIVE}_1.png"),
        *(f"disparity-map-full-size/{DRIVE}_1.png", KITTI // 2),
        *(f"full-image-calib/{DRIVE}.txt", street.DRIVING_STEREO, "all"),
    ),
    "middlebury": (
        *("trainingQ/Box/im0.png", "trainingQ/Box/im1.png"),
        *("trainingQ/Box/disp0GT.pfm", street.pfm(DISPARITY, "-0.003922")),
        *("trainingQ/Box/calib.txt", street.MIDDLEBURY, "train"),
    ),
    "scene flow": (
        *("frames_cleanpass/TEST/A/0/left/6.png", "frames_cleanpass/TEST/A/0/right/6.png"),
        *("disparity/TEST/A/0/left/6.pfm", street.pfm(DISPARITY), "readme.txt", "", "test"),
    ),
    "plain": (
        *("train/left/7.png", "train/right/7.png", "train/disparity/7.png", KITTI),
        *("calib.txt", street.MIDDLEBURY, "train"),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_fog(cli, layout):
    left, right, disparity, stored, calibration, text, split = LAYOUTS[layout]
    save(f"in/{left}", VIEWS[0], quality=98)
    save(f"in/{right}", VIEWS[1], quality=98)
    (street.write if isinstance(stored, bytes) else save)(f"in/{disparity}", stored)
    street.write(f"in/{calibration}", text)
    assert cli("dataset", "stereo", "in", "-o", "out").code == 0

    samples = read_set(Path("out"), split)
    assert [sample.parameters["beta"] for sample in samples] == [0.005, 0.01, 0.02]
    rig = street.RIG if text else street.Rig(1050 / 4, 1, street.RIG.centre_px)
    assert samples[2].parameters["in_metres"] == bool(text)
    assert samples[2].sources["disparity"].path == disparity
    transmission = displayed(samples[2].path(Path("out"), "left_transmittance")) / 65535
    assert np.abs(transmission - street.true_transmission(DISPARITY, 0.02, rig)).mean() < 0.012
    assert np.median(np.abs(read_disparity_px(Path("out"), samples[2]) - DISPARITY)) == 0


def test_all_of_cityscapes_gives_the_papers_counts():
    names = [
        Path(f"{eye}Img8bit/{split}/city/{split}_0_{number}_{eye}Img8bit.png")
        for split, count in {"train": 2975, "val": 500, "test": 1525}.items()
        for number in range(count)
        for eye in ("left", "right")
    ]
    splits = [frame.split(Path("in")) for frame in find_frames(Path("in"), names) if frame.right]
    assert [3 * splits.count(split) for split in ("train", "val", "test")] == [8925, 1500, 4575]


def test_kittis_next_time_step_is_not_taken():
    names = "image_2/0_10.png image_2/0_11.png image_3/0_10.png disp_occ_1/0_10.png"
    [frame] = find_frames(Path("in"), list(map(Path, names.split())))
    assert frame.disparity.path is None


@pytest.mark.parametrize(
    ("name", "is_taken"),
    [
        ("7_disp.png", True),
        ("7_dispL.png", True),
        ("7_depth.png", False),
        ("7_nearness.png", False),
    ],
)
def test_a_folders_name_does_not_make_a_map_disparity(name, is_taken):
    names = [Path("displays", file) for file in ("7_L.png", "7_R.png", name)]
    [frame] = find_frames(Path("in"), names)
    assert frame.disparity.path == (names[2] if is_taken else None)


def test_native_samples(cli, samples):
    assert cli("dataset", "stereo", samples, "-o", "out", "--beta", 0.02).code == 0
    rigs = {s.id.split("/")[0]: s.parameters["rig"] for s in read_set(Path("out"))}
    assert {name: round(rig["baseline_m"], 3) for name, rig in rigs.items()} == {
        "drivingstereo": 0.545,
        "kitti2015": 0.533,
        "middlebury2014": 0.193,
        "sceneflow": 1,
    }
