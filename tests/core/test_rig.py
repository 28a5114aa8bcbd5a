import pytest
import street

from unhaze import InputError, Rig

FILES = ["CITYSCAPES", "KITTI_2012", "KITTI_2015", "DRIVING_STEREO", "MIDDLEBURY"]
SAVINGS = {
    "clean": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.encode("utf-16"),
    "commented": lambda text: ("// left: 1\n" + text).encode(),
    "old mac": lambda text: ("\n" + text).replace("\n", "\r").encode(),
}


def load(tmp_path, content):
    street.write(tmp_path / "calib", content)
    return Rig.load(tmp_path / "calib")


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", FILES)
def test_one_rig_written_each_way(tmp_path, name, saving):
    rig = load(tmp_path, SAVINGS[saving](getattr(street, name)))
    assert rig.fitted_to(240, 120) == street.RIG.fitted_to(240, 120)


def test_comments_and_order_do_not_matter(tmp_path):
    lines = [f"{line}  # mesuré" for line in reversed(street.MIDDLEBURY.splitlines())]
    edited = "\n".join(["# baseline=1", *lines]).encode("cp1252")
    assert load(tmp_path, edited) == load(tmp_path, street.MIDDLEBURY)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (street.KITTI_2012.replace("-130", "170"), "swapped"),
        (street.KITTI_2012.replace("P3", "P4"), "has no 'P3'"),
        (street.KITTI_2012[:-9], "P3 has 8 numbers"),
        (street.MIDDLEBURY.replace("500", "500,5"), "500,5"),
        (street.MIDDLEBURY + "baseline=400", "twice"),
        (street.CITYSCAPES.replace("300", "NaN"), "finite"),
        ("", "is empty"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"calib: .*{cause}"):
        load(tmp_path, content)


def test_a_resize_is_followed_and_a_crop_refused():
    rig = Rig(300, 0.5, (119.5, 59.5), 8, (240, 120))
    assert rig.fitted_to(120, 60) == Rig(150, 0.5, (59.5, 29.5), 4, (120, 60))
    with pytest.raises(InputError, match="240x120 frames, not 240x100"):
        rig.fitted_to(240, 100)
    with pytest.raises(InputError, match="resized"):
        Rig(2262, 0.22, (1097, 513)).fitted_to(1024, 512)
