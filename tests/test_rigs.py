import cv2
import numpy as np
import pytest
import yaml
from helpers import psnr
from street import RIG, write

import unhaze
from unhaze import InputError, Rig

MOTORCYCLE = Rig(994.978, 0.193, (311.193, 254.877), 31.086)
SIZE = 741, 500


def opencv_file(path, **matrices):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in matrices.items():
        storage.write(name, value if isinstance(value, int) else np.array(value, float))
    storage.release()
    return [path]


def ros_files(folder, size, cameras, model="plumb_bob"):
    names = "camera_matrix", "distortion_coefficients", "rectification_matrix", "projection_matrix"
    for eye, camera in zip(("left", "right"), cameras, strict=True):
        info = {name: {"data": np.ravel(m).tolist()} for name, m in zip(names, camera, strict=True)}
        info |= {"image_width": size[0], "image_height": size[1], "distortion_model": model}
        write(folder / f"{eye}.yaml", yaml.safe_dump(info))
    return [folder / "right.yaml", folder / "left.yaml"]


def kalibr_file(path, size, cameras, pose, model="radtan"):
    chain = {
        f"cam{number}": {
            "camera_model": "pinhole",
            "intrinsics": np.ravel(matrix)[[0, 4, 2, 5]].tolist(),
            "distortion_model": model,
            "distortion_coeffs": list(distortion[:4]),
            "resolution": list(size),
        }
        for number, (matrix, distortion) in enumerate(cameras)
    }
    chain["cam1"]["T_cn_cnm1"] = np.vstack([pose, [0, 0, 0, 1]]).tolist()
    write(path, yaml.safe_dump(chain))
    return [path]


def test_one_rig_written_each_way(tmp_path):
    matrix, flat, eye = [[300, 0, 119.5], [0, 300, 59.5], [0, 0, 1]], [0.0] * 5, np.eye(3)
    projections = [np.c_[matrix, [shift, 0, 0]] for shift in (0, -150)]
    ros = ros_files(tmp_path, (240, 120), [(matrix, flat, eye, p) for p in projections])
    write(
        tmp_path / "echo.txt",
        f"height: 120\nwidth: 240\np: {projections[1].ravel().tolist()}\n---\n",
    )
    lenses = opencv_file(tmp_path / "intrinsics.yml", M1=matrix, D1=flat, M2=matrix, D2=flat)
    for paths in (
        ros,
        ros[:1],
        [tmp_path / "echo.txt"],
        lenses + opencv_file(tmp_path / "extrinsics.yml", R=eye, T=[-0.5, 0, 0]),
        opencv_file(tmp_path / "rectified.yml", P1=projections[0], P2=projections[1]),
        kalibr_file(
            tmp_path / "chain.yaml", (240, 120), [(matrix, flat)] * 2, np.c_[eye, [-0.5, 0, 0]]
        ),
    ):
        assert Rig.load(*paths).fitted_to(240, 120) == RIG.fitted_to(240, 120)

    in_mm = lenses + opencv_file(tmp_path / "mm.yml", R=eye, T=[-500, 0, 0])
    assert Rig.load(*in_mm, baseline_m=0.5).baseline_m == 0.5
    swapped = lenses + opencv_file(tmp_path / "swapped.yml", R=eye, T=[0.5, 0, 0])
    for paths, cause in (in_mm, "not in metres"), (swapped, "swapped"), (ros[1:], "right camera's"):
        with pytest.raises(InputError, match=cause):
            Rig.load(*paths)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("plumb_bob", "kannala_brandt", "distortion_model must be"),
        ("image_width: 240", "image_width:", "width must hold numbers"),
        ("image_width: 240", "", "has no 'width'"),
        ("camera_matrix:", "```", "not valid YAML at line 1"),
        ("image_width: 240", "image_width:\u00a0240", None),
    ],
)
def test_an_edited_calibration(tmp_path, old, new, cause):
    matrix = [[300, 0, 119.5], [0, 300, 59.5], [0, 0, 1]]
    cameras = [(matrix, [0.0] * 4, np.eye(3), np.c_[matrix, [x, 0, 0]]) for x in (0, -150)]
    paths = ros_files(tmp_path, (240, 120), cameras)
    paths[1].write_text(paths[1].read_text().replace(old, new), "utf-8")
    if cause is None:
        assert Rig.load(*paths).size_px == (240, 120)
    else:
        with pytest.raises(InputError, match=cause):
            Rig.load(*paths)


@pytest.mark.parametrize("kind", ["opencv", "ros", "kalibr", "fisheye"])
def test_a_raw_pair_is_matched_rectified_and_returned_raw(tmp_path, scene, kind):
    ideals = [np.array([[995, 0, x], [0, 995, 254.9], [0, 0, 1]]) for x in (311.2, 342.3)]
    matrix, distortion = (
        np.array([[1060, 0, 330], [0, 1060, 250], [0, 0, 1.0]]),
        [-0.15, 0.05, 0, 0],
    )
    turns = [cv2.Rodrigues(np.array(v))[0] for v in ([0.012, 0, 0.015], [-0.012, 0.01, -0.015])]
    model, grid = (
        cv2.fisheye if kind == "fisheye" else cv2,
        np.indices(SIZE, np.float32).T.reshape(-1, 1, 2),
    )
    places = [
        model.undistortPoints(grid, matrix, np.array(distortion), R=turn, P=ideal).reshape(
            500, 741, 2
        )
        for turn, ideal in zip(turns, ideals, strict=True)
    ]
    foggy, clear = (
        [
            cv2.remap(v, at, None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT)
            for v, at in zip(views, places, strict=True)
        ]
        for views in (scene.foggy, scene.clear)
    )
    rotation, shift = turns[1].T @ turns[0], turns[1].T @ [-0.193, 0, 0]
    if kind == "opencv":
        lenses = {"K1": matrix, "K2": matrix, "D1": distortion, "D2": distortion}
        paths = opencv_file(tmp_path / "a.yml", **lenses, R=rotation, T=shift)
    elif kind == "ros":
        projections = np.c_[ideals[0], [0, 0, 0]], np.c_[ideals[1], [-995 * 0.193, 0, 0]]
        cameras = [(matrix, distortion, *rest) for rest in zip(turns, projections, strict=True)]
        paths = ros_files(tmp_path, SIZE, cameras)
    else:
        name = "equidistant" if kind == "fisheye" else "radtan"
        paths = kalibr_file(
            tmp_path / "a.yaml", SIZE, [(matrix, distortion)] * 2, np.c_[rotation, shift], name
        )

    rig = Rig.load(*paths, lens="pinhole" if kind == "opencv" else None)
    expected = unhaze.dehaze_pair(*scene.foggy, rig=MOTORCYCLE)
    for eye, result in enumerate(unhaze.dehaze_pair(*foggy, rig=rig)):
        assert result.notices == ()
        assert result.visibility_m == pytest.approx(expected[0].visibility_m, rel=0.15)
        assert psnr(result.image, clear[eye]) > 24
        rectified = expected[eye].transmission
        raw = cv2.remap(rectified, places[eye], None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        assert (result.transmission - raw).std() < (result.transmission - rectified).std()
    assert "out of line" in unhaze.dehaze_pair(*foggy)[0].notices[0]
    # Views that are rectified already are not rectified again.
    assert np.array_equal(unhaze.dehaze_pair(*scene.foggy, rig=rig)[0].image, expected[0].image)
    with pytest.raises(InputError, match="these are raw"):
        unhaze.add_fog(*clear, rig=rig)


@pytest.mark.parametrize("is_grey", [False, True])
def test_visibility(scene, is_grey):
    views = scene.foggy[..., 1] if is_grey else scene.foggy
    left, right = unhaze.dehaze_pair(*views, rig=MOTORCYCLE)
    assert left.visibility_m == right.visibility_m == pytest.approx(2.996 / 0.28, rel=0.25)


def test_visibility_is_none_when_the_pair_cannot_tell(scene):
    blank = np.random.default_rng(0).normal(200, 1.5, scene.foggy.shape).astype(np.uint8)
    parallel = Rig(995, 0.193)
    for views in (blank, scene.foggy[[0, 0]], scene.foggy[::-1], scene.clear):
        assert unhaze.dehaze_pair(*views, rig=parallel)[0].visibility_m is None
    assert unhaze.dehaze_pair(*scene.foggy)[0].visibility_m is None


def test_rows_out_of_line_and_swapped_eyes_are_said(scene):
    left, right = scene.foggy[0], np.roll(scene.foggy[1], 13, 0)
    for view, result in zip(
        (left, right), unhaze.dehaze_pair(left, right, look="physical"), strict=True
    ):
        assert "about 13 pixels out of line" in result.notices[0]
        assert np.array_equal(result.image, unhaze.dehaze(view, look="physical").image)
    assert unhaze.dehaze_pair(*scene.foggy[::-1])[0].notices == ("left and right look swapped",)
    assert unhaze.dehaze_pair(*scene.foggy)[0].notices == ()
