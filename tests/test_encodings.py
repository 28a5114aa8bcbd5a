"""A picture in any encoding gives the result of its plain form."""

import pickle
import struct

import numpy as np
import pytest
import tifffile
from helpers import displayed, files_in, psnr, save
from pictures import linear_profile, read_png, to_light, to_srgb, write_png, xmp_packet
from PIL import Image

import unhaze
from unhaze.core.bars import border_depths


@pytest.fixture(scope="module")
def clear(photo):
    return unhaze.dehaze(photo).image


def in_bits(pixels, bits):
    return np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_fewer_bits_give_the_8_bit_result_scaled(photo, clear, bits):
    deep, white = in_bits(photo, bits), 2**bits - 1
    result = pickle.loads(pickle.dumps(unhaze.dehaze(deep, bits=bits)))
    assert result.image.dtype == np.uint16 and result.image.max() <= white
    assert psnr(result.image / white * 255, clear) > 45
    crop = result.dehaze_crop(deep[20:80, 30:90], top=20, left=30)
    np.testing.assert_allclose(crop[9:-9, 9:-9], result.image[29:71, 39:81], atol=1)
    np.testing.assert_array_equal(unhaze.dehaze(deep, strength=0, bits=bits).image, deep)


def test_the_depth_is_told_from_clipped_highlights_or_asked_for(cli, photo, clear):
    deep = in_bits(photo, 12).clip(0, 4000)
    write_png("unsure.png", deep)
    [line] = cli("remove", "unsure.png").errors
    assert "give --bits 12" in line and "--bits 16 if the picture is dark" in line
    assert "more than 10 bits hold" in cli("remove", "unsure.png", "--bits", 10).errors[0]
    assert files_in(".") == ["unsure.png"]
    assert cli("remove", "unsure.png", "--bits", 12, "-o", "told.png").errors == []
    write_png("tagged.png", deep, sBIT=bytes([12] * 3))
    deep[0, 0] = 4095
    write_png("clipped.png", deep)
    assert cli("remove", "tagged.png", "clipped.png", "-o", "out").code == 0
    for name in ("told.png", "out/tagged.png", "out/clipped.png"):
        assert psnr(read_png(name) / 4095 * 255, clear) > 40
    cli("remove", "clipped.png", "-o", "small.webp")
    assert psnr(displayed("small.webp"), clear) > 40


def test_a_dark_picture_that_was_scaled_to_16_bits_needs_no_word(photo):
    dark = photo // 8
    for deep in (dark.astype(np.uint16) * 257, dark.astype(np.uint16) << 8):
        np.testing.assert_array_equal(unhaze.dehaze(deep).image, unhaze.dehaze(deep, bits=16).image)


@pytest.mark.parametrize("bits", [7, 17, 12.5, "12"])
def test_impossible_bits_are_refused(photo, bits):
    with pytest.raises(unhaze.InputError, match="bits must be"):
        unhaze.dehaze(photo, bits=bits)


def test_a_stream_keeps_its_depth_in_the_dark(photo):
    deep, plain = in_bits(photo, 12), unhaze.Stream().process(photo).image
    assert psnr(unhaze.Stream(bits=12).process(deep).image / 4095 * 255, plain) > 45
    stream = unhaze.Stream()
    for frame in (deep * 0, in_bits(photo, 16), deep // 3):
        assert stream.process(frame).image.shape == photo.shape


def test_fog_is_added_below_the_picture_s_own_white(cli, photo):
    depth_m = np.broadcast_to(np.linspace(90, 5, len(photo))[:, None], photo.shape[:2])
    expected = unhaze.add_fog(photo, depth_m=depth_m).image
    foggy = unhaze.add_fog(in_bits(photo, 12), depth_m=depth_m, bits=12).image
    assert np.abs(foggy / 4095 * 255 - expected).max() < 1
    write_png("in.png", in_bits(photo, 12))
    np.save("depth.npy", depth_m)
    assert cli("add", "in.png", "--depth", "depth.npy", "--bits", 12, "-o", "out.png").code == 0
    np.testing.assert_array_equal(read_png("out.png"), foggy)


def to_pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def to_hlg(light):
    scene = light * 0.26496256
    upper = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def as_srgb(stored, encode):
    levels = np.linspace(0, 255, 2000)
    return np.interp(stored, encode(to_light(levels / 255)), levels)


@pytest.mark.parametrize(
    ("chunks", "encode"),
    [
        ({"gAMA": struct.pack(">I", 100_000)}, np.asarray),
        ({"cICP": bytes([1, 8, 0, 1]), "gAMA": struct.pack(">I", 45_455)}, np.asarray),
        ({"cICP": bytes([9, 16, 0, 1])}, to_pq),
        ({"cICP": bytes([9, 18, 0, 1])}, to_hlg),
        ({"cICP": bytes([9, 18, 0, 0])}, lambda light: (16 + 219 * to_hlg(light)) / 255),
    ],
)
def test_a_png_is_dehazed_in_its_own_curve(cli, photo, clear, chunks, encode):
    write_png("in.png", in_bits(encode(to_light(photo / 255)) * 255, 16), **chunks)
    assert cli("remove", "in.png", "-o", "out.png").errors == []
    assert psnr(as_srgb(read_png("out.png") / 65535, encode), clear) > 45


def test_hdr_highlights_stay_brighter_than_white(cli, photo):
    light = to_light(photo / 255) * 4
    light[:3, :3] = 40
    write_png("in.png", in_bits(to_pq(light) * 255, 16), cICP=bytes([9, 16, 0, 1]))
    assert cli("remove", "in.png", "-o", "out.png").errors == []
    assert read_png("out.png")[:3, :3].min() / 65535 > to_pq(30)
    assert read_png("out.png").std() > 1.2 * read_png("in.png").std()


@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 65535), (np.float32, 1)])
def test_a_linear_profile_is_followed(cli, photo, clear, dtype, white):
    linear = (to_light(photo / 255) * white).astype(dtype)
    tifffile.imwrite("in.tif", linear, photometric="rgb", iccprofile=linear_profile())
    assert cli("remove", "in.tif", "-o", "out.tif").errors == []
    assert psnr(to_srgb(tifffile.imread("out.tif") / white) * 255, clear) > 45


@pytest.mark.parametrize("opacity", [1, 128])
def test_half_transparent_is_as_opaque(photo, clear, opacity):
    image = np.dstack([photo, np.full(photo.shape[:2], opacity, np.uint8)])
    assert psnr(unhaze.dehaze(image).image[..., :3], clear) > 55


@pytest.mark.parametrize("extras", [[0], [0, 0], [2, 0], [0, 2]])
def test_extra_bands_are_untouched_and_still_tagged(cli, photo, clear, extras):
    infrared = np.random.default_rng(0).integers(0, 256, photo.shape[:2], np.uint8)
    bands = np.dstack([photo, *(infrared | 255 if kind else infrared for kind in extras)])
    tifffile.imwrite("in.tif", bands, photometric="rgb", extrasamples=extras)
    assert cli("remove", "in.tif", "-o", "out.tif").errors == []
    with tifffile.TiffFile("out.tif") as tiff:
        assert list(tiff.pages[0].extrasamples) == extras
        np.testing.assert_array_equal(tiff.asarray()[..., 3:], bands[..., 3:])
        assert psnr(tiff.asarray()[..., :3], clear) > 55
    assert "without the input's extra bands" in cli("remove", "in.tif", "-o", "out.png").errors[0]
    assert psnr(displayed("out.png")[..., :3], clear) > 55


def test_bands_in_another_order_need_their_names(cli, photo, clear):
    bands = np.dstack([photo[..., ::-1], photo[::-1, :, 0]])
    options = {"photometric": "minisblack", "planarconfig": "contig"}
    tifffile.imwrite("in.tif", bands, **options)
    assert "does not say which are red, green and blue" in cli("remove", "in.tif").errors[0]
    items = "".join(
        f'<Item name="COLORINTERP" sample="{band}" role="colorinterp">{name}</Item>'
        for band, name in enumerate(["Blue", "Green", "Red"])
    )
    names = (42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>")
    tifffile.imwrite("in.tif", bands, extratags=[names], **options)
    assert cli("remove", "in.tif", "-o", "out.tif").errors == []
    expected = np.dstack([clear[..., ::-1], bands[..., 3]])
    np.testing.assert_array_equal(tifffile.imread("out.tif"), expected)


def test_premultiplied_alpha_stays_premultiplied(cli, photo, clear):
    alpha = np.broadcast_to(np.linspace(0.3, 1, photo.shape[1])[:, None], (*photo.shape[:2], 1))
    stored = in_bits(np.dstack([photo * alpha, 255 * alpha]), 16)
    tifffile.imwrite("in.tif", stored, photometric="rgb", extrasamples=["assocalpha"])
    for target in ("out.tif", "out.png"):
        assert cli("remove", "in.tif", "-o", target).errors == []
    with tifffile.TiffFile("out.tif") as tiff:
        assert tiff.pages[0].extrasamples == (1,)
        np.testing.assert_array_equal(tiff.asarray()[..., 3], stored[..., 3])
        assert psnr(tiff.asarray()[..., :3] / alpha / 257, clear) > 45
    assert psnr(displayed("out.png")[..., :3], clear) > 45


@pytest.mark.parametrize(
    ("dtype", "white", "no_data"),
    [("u1", 255, 0), ("u2", 65535, 65535), ("f4", 1, -9999), ("f4", 1, np.nan)],
)
def test_no_data_is_left_out_and_left_alone(cli, photo, clear, dtype, white, no_data):
    rows, columns = np.indices(photo.shape[:2])
    is_hole = np.minimum(rows + columns, rows[::-1] + columns[:, ::-1]) < 45
    stored = np.where(is_hole[..., None], no_data, photo.clip(1, 254) * (white / 255)).astype(dtype)
    tifffile.imwrite("in.tif", stored, photometric="rgb", extratags=[(42113, "s", 0, str(no_data))])
    assert cli("remove", "in.tif", "-o", "out.tif").errors == []
    result = tifffile.imread("out.tif")
    np.testing.assert_array_equal(result[is_hole], stored[is_hole])
    assert not (result[~is_hole] == no_data).any()
    assert psnr(result[~is_hole] / white * 255, clear[~is_hole]) > 30


def framed(pixels, colour, depths):
    top, bottom, left, right = depths
    height, width = pixels.shape[:2]
    frame = np.full((top + height + bottom, left + width + right, 3), colour, np.uint8)
    frame[top : top + height, left : left + width] = pixels
    return frame


@pytest.mark.parametrize("colour", [255, 90, (200, 30, 30)])
@pytest.mark.parametrize("depths", [(9, 9, 9, 9), (6, 40, 6, 6), (20, 20, 0, 0), (0, 0, 1, 1)])
def test_a_flat_frame_is_left_out(photo, clear, colour, depths):
    result = unhaze.dehaze(framed(photo, colour, depths))
    np.testing.assert_array_equal(result.image, framed(clear, colour, depths))


def test_a_frame_is_found_around_white_sky_and_through_jpeg(photo, tmp_path):
    picture = photo.copy()
    picture[:25] = 255
    assert border_depths(framed(picture, 255, [11] * 4)) == [11] * 4
    save(tmp_path / "a.jpg", framed(photo, 255, [13] * 4), quality=80)
    assert border_depths(displayed(tmp_path / "a.jpg")) == [13] * 4


def test_transparent_margins_end_at_the_first_visible_pixel():
    image = np.zeros((100, 1000, 4), np.uint8)
    image[20:90, 100:900] = image[12:, 501] = 200
    assert border_depths(image) == [12, 0, 100, 100]


def test_blank_sky_and_fog_are_no_frame(photo):
    under_sky = framed(photo, 230, (30, 0, 0, 0))
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, n) for n in photo.shape[:2]), indexing="ij")
    for distance in (np.hypot(rows, columns), np.abs(rows)):
        seen = (1.6 - 2 * distance).clip(0, 1)[..., None]
        assert border_depths(np.uint8(photo * seen + 230 * (1 - seen))) == [0] * 4
    assert border_depths(under_sky) == border_depths(np.full_like(photo, 230)) == [0] * 4


@pytest.mark.parametrize("method", ["auto", "dcp"])
def test_the_edges_of_a_360_degree_picture_still_join(cli, photo, method):
    circle = np.roll(np.hstack([photo, photo[:, ::-1]]), 70, axis=1)
    properties = (
        'xmlns:P="http://ns.google.com/photos/1.0/panorama/" P:ProjectionType="equirectangular"'
    )
    Image.fromarray(circle).save("in.webp", lossless=True, xmp=xmp_packet(properties))
    arguments = "-o", "out.png", "--method", method, "--save", "transmission", "--layout", "2d"
    assert cli("remove", "in.webp", *arguments).errors == []
    result, plain = (
        np.float32(displayed("out.png")),
        np.float32(unhaze.dehaze(circle, method).image),
    )
    # The same two columns meet again in the mirrored half, away from any edge.
    twin = (2 * photo.shape[1] + 140) % result.shape[1]
    step, usual = (np.abs(result[:, x] - result[:, x - 1]).mean() for x in (0, twin))
    assert step < 1.15 * usual
    np.testing.assert_array_equal(result[:, 70:-70], plain[:, 70:-70])
    transmission = displayed("out_transmission.png") / 65535
    assert np.abs(transmission[:, 0] - transmission[:, -1]).mean() < 0.02
