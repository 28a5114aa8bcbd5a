import json

import cv2
import numpy as np
import pytest
import street
import yaml
from street import write

from unhaze import InputError, Rig
from unhaze.training.recipe import Recipe

MATRICES = [np.array([[f, 0, 119.5], [0, f, 59.5], [0, 0, 1]]) for f in (300.0, 310.0)]
FOUR = [0.02, -0.01, 0.003, -0.001]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opencv(name="a.yml", flags=0, coefficients=(*FOUR, 0), first=(), **changes):
    entries = {"K1": MATRICES[0], "K2": MATRICES[1], "D1": coefficients, "D2": coefficients}
    entries = dict(first) | entries | {"R": np.eye(3), "T": [-0.11, 0, 0]} | changes
    storage = cv2.FileStorage(name, cv2.FILE_STORAGE_WRITE | flags)
    for key, value in entries.items():
        storage.write(key, value if isinstance(value, int | str) else np.array(value, float))
    storage.release()
    return name


def ros(names, offsets, model="plumb_bob", coefficients=(0,) * 5, camera_names="xx", rise=0):
    for name, offset, matrix, camera in zip(names, offsets, MATRICES, camera_names, strict=True):
        info = {"camera_name": camera, "width": 240, "height": 120, "distortion_model": model}
        projection = np.c_[MATRICES[1], [offset, rise * (name == names[1]), 0]]
        matrices = {"K": matrix, "D": coefficients, "R": np.eye(3), "P": projection}
        write(name, yaml.safe_dump(info | {k: np.ravel(m).tolist() for k, m in matrices.items()}))
    return names


def focals(rig):
    return [lens.matrix[0] for lens in rig.lenses]


@pytest.mark.parametrize("flags", [0, cv2.FILE_STORAGE_BASE64])
@pytest.mark.parametrize("name", ["a.yml", "a.xml", "a.json"])
def test_all_that_opencv_writes_is_read_however_long(name, flags):
    maps = {"map": np.random.default_rng(0).random((150, 100)), "note": "rig #2"}
    assert Rig.load(opencv(name, flags, first=maps)) == Rig.load(opencv("plain.yml"))
    assert Rig.load(name).baseline_m == 0.11


def test_a_file_that_opencv_appended_to():
    storage = cv2.FileStorage(opencv(), cv2.FILE_STORAGE_APPEND)
    storage.write("imageSize", np.array([240.0, 120]))
    storage.release()
    assert Rig.load("a.yml").size_px == (240, 120)


def test_four_coefficients_are_a_question(cli):
    with pytest.raises(InputError, match="fisheye's or a pinhole's"):
        Rig.load(opencv(coefficients=FOUR))
    for lens in "fisheye", "pinhole":
        left = Rig.load("a.yml", lens=lens).lenses[0]
        assert (left.is_fisheye, left.distortion) == (lens == "fisheye", tuple(FOUR))
    assert "--lens fisheye" in cli("remove", "a.png", "--calib", "a.yml").errors[0]
    told = cli("remove", "a.png", "--calib", "a.yml", "--lens", "fisheye")
    assert "baseline 0.11 m" in told.errors[0]


@pytest.mark.parametrize("entry", [{"fisheye_model": 1}, {"distortion_model": "equidistant"}])
def test_a_file_may_name_its_lens(entry):
    assert Rig.load(opencv(coefficients=FOUR, **entry)).lenses[1].is_fisheye
    with pytest.raises(InputError, match="fisheye, not pinhole"):
        Rig.load("a.yml", lens="pinhole")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("offsets", [(0, -31), (-31, 0), (31, 0), (10, -21)])
@pytest.mark.parametrize(
    ("names", "cameras"),
    [
        (["left.yaml", "right.yaml"], "xx"),
        (["L/info.yaml", "R/info.yaml"], "xx"),
        (["right.yaml", "left.yaml"], ["oak_left", "oak_right"]),
    ],
)
def test_ros_offsets_on_either_camera(names, cameras, offsets, order):
    rig = Rig.load(*ros(names, offsets, camera_names=cameras)[::order])
    assert (rig.baseline_m, focals(rig)) == (pytest.approx(0.1), [300, 310])


def test_ros_cameras_with_no_names():
    for offsets in (0, -31), (31, 0), (10, -21):
        rig = Rig.load(*ros("ab", offsets))
        assert (rig.baseline_m, focals(rig)) == (pytest.approx(0.1), [300, 310])
    with pytest.raises(InputError, match="which camera is the left"):
        Rig.load(*ros("ab", (-31, 0)))


def test_a_fisheye_padded_to_five_coefficients():
    rig = Rig.load(*ros("lr", (0, -31), "equidistant", [*FOUR, 0]))
    assert (rig.lenses[0].is_fisheye, rig.lenses[0].distortion) == (True, tuple(FOUR))


@pytest.mark.parametrize("key", ["T_cam_imu", "T_imu_cam"])
def test_a_kalibr_chain_placed_against_its_imu(key):
    def pose(turn, shift):
        return np.r_[np.c_[cv2.Rodrigues(np.array(turn))[0], shift], [[0, 0, 0, 1]]]

    def chain(**cameras):
        lens = {"camera_model": "pinhole", "intrinsics": [300, 300, 119.5, 59.5]}
        lens |= {"resolution": [240, 120]}
        entries = {name: lens | poses for name, poses in cameras.items()}
        write("chain.yaml", "%YAML:1.0\n" + yaml.safe_dump(entries))
        return Rig.load("chain.yaml")

    between, left = pose([0.01, 0.02, 0], [-0.11, 0, 0]), pose([1.2, 0.3, -1], [0.3, 0.1, 0.2])
    poses = np.array([left, between @ left])
    poses = (np.linalg.inv(poses) if key == "T_imu_cam" else poses).tolist()
    rig = chain(cam0={key: poses[0]}, cam1={key: poses[1]})
    expected = chain(cam0={}, cam1={"T_cn_cnm1": between.tolist()})
    assert rig.baseline_m == pytest.approx(0.11)
    for lens, wanted in zip(rig.lenses, expected.lenses, strict=True):
        assert lens.rotation == pytest.approx(wanted.rotation, abs=1e-9)
    with pytest.raises(InputError, match="does not place its cameras"):
        chain(cam0={}, cam1={})


def text(content):
    write("calib", content)
    return ["calib"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: ros("lr", (0, -310 * 80)),
        lambda: text(street.CITYSCAPES.replace("0.5", "22")),
        lambda: text(street.KITTI_2012.replace("-130", "-130000")),
        lambda: text(street.MIDDLEBURY.replace("500", "0.5")),
    ],
)
def test_an_absurd_baseline_is_refused_until_it_is_given(make):
    with pytest.raises(InputError, match="not in metres"):
        Rig.load(*make())
    assert Rig.load(*make(), baseline_m=80).baseline_m == 80


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ros("lr", (0, 31)), "swapped"),
        (lambda: ros("lr", (0, 0)), "no baseline"),
        (lambda: ros("lr", (0, 0), rise=-31), "not side by side"),
        (lambda: ros("lr", (0, -31), "equidistant", [*FOUR, 0.1]), "fisheye's .* 5 coefficients"),
        (lambda: ros("lr", (0, -31), "", FOUR), "fisheye's or a pinhole's"),
        (lambda: [opencv(K1=MATRICES[0].T)], "transposed"),
        (lambda: [opencv(R=2 * np.eye(3))], "not a rotation"),
        (lambda: [opencv(), opencv("b.yml", T=[-0.2, 0, 0])], "gives T twice"),
        (lambda: text("T: !!opencv-matrix\n  data: [1, 2\nR: 1"), "OpenCV cannot read at line"),
        (lambda: text("cam0:\n  a: 1\n\tb: 2\n  c: 3"), "tabs"),
        (lambda: text("[LEFT_CAM_HD]\nfx=700\n[STEREO]\nBaseline=120"), "a ZED calibration"),
        (lambda: text("sensor_type: camera\nT_BS:\n  rows: 4"), "a EuRoC calibration"),
        (lambda: text(b"PK\x03\x04\x14\0\0\0K1.npy"), "not a text file"),
    ],
)
def test_what_cannot_be_read_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        Rig.load(*make())


def test_a_comment_sign_inside_quotes_is_text():
    noted = json.dumps({"note": "rig #2 // spare"} | json.loads(street.CITYSCAPES))
    assert Rig.load(*text(noted)) == street.RIG


def test_recipes_as_people_write_them(tmp_path):
    def load(content):
        return Recipe.load(tmp_path / text(content)[0])

    assert repr(load("# a long note\n" * 10_000 + '{"steps": 1e4}').steps) == "10000"
    for content, cause in ('{"seed": 1, "seed": 2}', "'seed' twice"), ("\n{,}", "JSON at line 2"):
        with pytest.raises(InputError, match=cause):
            load(content)
