import pytest
from street import write

from unhaze import InputError
from unhaze.benchmark.data import find_sets

# A hazy file, its truth, its density, and a file that must be passed over.
PUBLIC = {
    "SOTS indoor": ("indoor/hazy/1400_10.png", "indoor/gt/1400.png", "10", None),
    "SOTS outdoor": ("hazy/0001_0.8_0.2.jpg", "gt/0001.png", "0.2", "hazy/._0001_0.8_0.2.jpg"),
    "HSTS": ("synthetic/synthetic/1.jpg", "synthetic/original/1.jpg", None, "real-world/2.jpg"),
    "OTS": ("haze/part1/25_1_0.04.jpg", "clear/clear_images/25.jpg", "0.04", "depth/25.png"),
    "O-HAZE": ("# O/hazy/01_outdoor_hazy.JPG", "# O/GT/01_outdoor_GT.jpg", None, "Thumbs.db"),
    "NH-HAZE": ("01_hazy.png", "01_GT.png", None, None),
    "HazeRD": ("data/simu/IMG_6612_50.jpg", "data/img/IMG_6612_RGB.jpg", "50", "data/depth/1.mat"),
}


def find(folder, names):
    for name in filter(None, names):
        write(folder / name, "")
    return find_sets([folder], None, print)


@pytest.mark.parametrize("name", PUBLIC)
def test_public_sets_as_they_unpack(tmp_path, name):
    hazy, clear, density, other = PUBLIC[name]
    [data] = find(tmp_path, [hazy, clear, other])
    [case] = data.cases
    assert (*case.hazy, *case.clear, case.density) == (tmp_path / hazy, tmp_path / clear, density)


def test_pairing_is_by_key_and_densities_share_a_scene(tmp_path):
    names = "hazy/1_1.png hazy/1_2.png hazy/10_1.png clear/10.jpg clear/1.png"
    [data] = find(tmp_path, names.split())
    assert [case.scene for case in data.cases] == ["clear/1.png", "clear/1.png", "clear/10.jpg"]


def test_sets_and_sequences_of_one_name_stay_apart(tmp_path):
    names = [
        f"{s}/test/{role}/{clip}/1.png" for s in "ab" for role in ("hazy", "gt") for clip in "xy"
    ]
    first, second = find(tmp_path, names)
    assert (first.name, second.name) == ("a/test", "b/test")
    assert [case.scene for case in first.cases] == ["gt/x/1.png", "gt/y/1.png"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("hazy/1.png hazy/2_5.png gt/1.png", "hazy/2_5.png: has no clear partner.*gt/2.png"),
        ("hazy/1.png gt/1.png gt/2.png", "gt/2.png: has no hazy partner.*hazy/2.png"),
        ("hazy/1.png gt/1.png gt/1.jpg", "could be .*1.jpg or .*1.png"),
        ("1.png", "holds no test set"),
    ],
)
def test_an_unsure_pairing_is_an_error(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        find(tmp_path, names.split())
