from pathlib import Path

import pytest
from street import write

from unhaze import InputError
from unhaze.training.prepare import find_sources


def sources_of(root, files, folders):
    for name in files.split():
        write(root / name, "")
    return find_sources([root / folder for folder in folders.split()], apart_from=Path("run"))


@pytest.mark.parametrize(
    ("files", "folders"),
    [
        ("set/hazy/1.png set/clear/1.png", "set"),
        ("set/train/haze/1_0.8_0.2.jpg set/train/GT/1.png", "set"),
        ("set/01_outdoor_hazy.jpg set/01_outdoor_GT.jpg", "set"),
        ("hazy/1.png clear/1.png", "hazy clear"),
    ],
)
def test_hazy_and_clear_pairs_are_refused(tmp_path, files, folders):
    with pytest.raises(InputError, match="hazy half of a hazy and clear pair"):
        sources_of(tmp_path, files, folders)


def test_their_clear_half_is_taken(tmp_path):
    [source] = sources_of(tmp_path, "set/hazy/1.png set/clear/1.png", "set/clear")
    assert source.name == "clear/1.png"
