import numpy as np
import pytest
from helpers import save
from PIL import Image, ImageOps
from street import pfm, write

from unhaze import InputError
from unhaze.io.images import read_picture
from unhaze.io.maps import read_depth, read_disparity

VALUES = np.arange(1, 13, dtype=np.float32).reshape(3, 4)


def picture_in(folder, orientation=1):
    exif = Image.Exif()
    exif[274] = orientation
    save(folder / "photo.jpg", np.zeros((3, 4, 3), np.uint8), exif=exif)
    return read_picture(folder / "photo.jpg")


@pytest.fixture
def picture(tmp_path):
    return picture_in(tmp_path)


@pytest.mark.parametrize("read", [read_depth, read_disparity])
def test_float_formats_agree(tmp_path, picture, read):
    write(tmp_path / "middlebury.pfm", pfm(VALUES, "-0.003922"))
    write(tmp_path / "big.pfm", pfm(VALUES, "1.0"))
    np.save(tmp_path / "batch.npy", VALUES[None].astype(">f8"))
    save(tmp_path / "float.tif", VALUES)
    for name in ("middlebury.pfm", "big.pfm", "batch.npy", "float.tif"):
        assert read(tmp_path / name, picture).tolist() == VALUES.tolist()


@pytest.mark.parametrize("tail", [b"", b"\n"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r", b" \n"])
def test_a_pfm_header_with_any_line_ends(tmp_path, picture, line_end, tail):
    write(tmp_path / "d.pfm", pfm(VALUES).replace(b"\n", line_end, 3) + tail)
    assert read_depth(tmp_path / "d.pfm", picture).tolist() == VALUES.tolist()


def test_a_pfm_whose_values_gained_line_ends_is_refused(tmp_path, picture):
    values = np.frombuffer(b"\n\0\x80?" * 12, "<f4").reshape(3, 4)
    write(tmp_path / "d.pfm", pfm(values))
    assert read_depth(tmp_path / "d.pfm", picture).tolist() == values.tolist()
    write(tmp_path / "d.pfm", pfm(values).replace(b"\n", b"\r\n"))
    with pytest.raises(InputError, match="60 bytes follow a header that promises 48"):
        read_depth(tmp_path / "d.pfm", picture)


def test_cityscapes_encoding(tmp_path, picture):
    save(tmp_path / "d.png", np.uint16([[2561, 0, 1, 1]] * 3))
    near, unknown, sky, _ = read_disparity(tmp_path / "d.png", picture, stored_zero=1)[0]
    assert 2262 * 0.22 / near == pytest.approx(49.76, abs=0.01)
    assert np.isnan(unknown)
    assert sky == 0


def test_float_zeros_are_sky_only_where_they_hang_from_the_top(tmp_path, picture):
    write(tmp_path / "d.pfm", pfm(np.float32([[0, 0, 5, 0], [5, 5, 5, 0], [np.inf, 0, 5, 0]])))
    unknown = np.isnan(read_disparity(tmp_path / "d.pfm", picture))
    assert unknown.tolist() == [[0, 0, 0, 1], [0, 0, 0, 1], [1, 1, 0, 1]]


def test_integer_depth_needs_its_unit(tmp_path, picture):
    save(tmp_path / "mm.png", np.full((6, 8), 2500, np.uint16))
    with pytest.raises(InputError, match="--map-scale"):
        read_depth(tmp_path / "mm.png", picture)
    assert read_depth(tmp_path / "mm.png", picture, scale=1000).tolist() == [[2.5] * 4] * 3


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.ones((3, 4), np.uint8), "uint8 disparity has no usual scale"),
        (np.full((3, 4, 3), (9, 0, 0), np.uint8), "in colour"),
        (np.ones((6, 8), np.uint16), "differ in size, 8x6 and 4x3"),
    ],
)
def test_ambiguous_disparity_is_refused(tmp_path, picture, pixels, cause):
    save(tmp_path / "d.png", pixels)
    with pytest.raises(InputError, match=cause):
        read_disparity(tmp_path / "d.png", picture)


@pytest.mark.parametrize("content", [pfm(VALUES)[:-5], b"Pf\nx", b"\x93NUMPY\x01", b""])
def test_damaged_maps_are_refused(tmp_path, picture, content):
    write(tmp_path / "d.pfm", content)
    with pytest.raises(InputError, match=r"d\.pfm: "):
        read_depth(tmp_path / "d.pfm", picture)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_depth_turns_with_its_photo(tmp_path, orientation):
    stored = Image.fromarray(VALUES)
    stored.getexif()[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(stored))
    for values in (VALUES, upright):
        write(tmp_path / "d.pfm", pfm(values))
        depth = read_depth(tmp_path / "d.pfm", picture_in(tmp_path, orientation))
        assert depth.tolist() == upright.tolist()


def test_an_upside_down_photo_is_ambiguous(tmp_path):
    write(tmp_path / "d.pfm", pfm(VALUES))
    with pytest.raises(InputError, match="either way up"):
        read_depth(tmp_path / "d.pfm", picture_in(tmp_path, 3))
