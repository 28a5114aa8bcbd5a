"""Files go through `unhaze remove`, and are read back with other libraries than ours."""

import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import pyvips
import tifffile
from helpers import displayed, files_in, psnr, save
from PIL import Image, ImageCms, PngImagePlugin

import unhaze

SUFFIXES = ["jpg", "png", "tif", "webp"]
XMP = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><d:Place>雾 é</d:Place></x:xmpmeta>'.encode()
ICC = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def save_with_metadata(path, pixels, orientation=1, xmp=XMP):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[271], exif[274] = "Maker", orientation
    exif[0x8769], exif[0x8825] = {36867: "2020:01:02 03:04:05"}, {1: "N", 2: (48.0, 8.0, 30.5)}
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    if path.endswith("tif"):
        exif[700] = xmp
    save(
        path,
        pixels,
        exif=exif.tobytes(),
        icc_profile=ICC,
        xmp=xmp,
        pnginfo=text,
        quality=98,
        dpi=(300, 300),
    )


@pytest.mark.parametrize("target", SUFFIXES)
@pytest.mark.parametrize("source", SUFFIXES)
def test_metadata_survives(cli, photo, source, target):
    save_with_metadata(f"in.{source}", photo)
    assert cli("remove", f"in.{source}", "-o", f"out.{target}").code == 0
    with Image.open(f"out.{target}") as image:
        exif = image.getexif()
        assert exif[271] == "Maker"
        assert exif.get_ifd(0x8769)[36867] == "2020:01:02 03:04:05"
        assert exif.get_ifd(0x8825)[2] == (48, 8, 30.5)
        assert image.info["icc_profile"] == ICC
        assert image.info["xmp"] == XMP
    assert psnr(displayed(f"out.{target}"), unhaze.dehaze(displayed(f"in.{source}")).image) > 33


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("orientation", range(2, 9))
def test_rotated_photos_are_dehazed_upright(cli, photo, suffix, orientation):
    save_with_metadata(
        f"in.{suffix}", photo, orientation, b'<x tiff:Orientation="%d"/>' % orientation
    )
    assert cli("remove", f"in.{suffix}", "-o", "out.png", "--save", "transmission").code == 0
    upright = displayed(f"in.{suffix}")
    assert psnr(displayed("out.png"), unhaze.dehaze(upright).image) > 40
    assert displayed("out_transmission.png").shape == upright.shape[:2]
    assert b'tiff:Orientation="1"' in Path("out.png").read_bytes()


def test_the_hazy_thumbnail_is_dropped(cli, photo):
    thumbnail = io.BytesIO()
    Image.fromarray(photo[::8, ::8]).save(thumbnail, "JPEG")
    image = pyvips.Image.new_from_array(photo, interpretation="srgb").copy()
    image.set_type(pyvips.GValue.blob_type, "jpeg-thumbnail-data", thumbnail.getvalue())
    Path("in.jpg").write_bytes(image.write_to_buffer(".jpg"))
    cli("remove", "in.jpg", "-o", "out.jpg")
    assert thumbnail.getvalue() in Path("in.jpg").read_bytes()
    assert thumbnail.getvalue() not in Path("out.jpg").read_bytes()


@pytest.mark.parametrize(("source", "target"), [("png", "tif"), ("tif", "png"), ("png", "png")])
@pytest.mark.parametrize("strength", [0, 1])
@pytest.mark.parametrize("channels", [[0], [0, 1, 2]])
def test_16_bits_stay_16_bits(cli, photo, source, target, strength, channels):
    fine = np.random.default_rng(0).integers(0, 256, photo.shape, np.uint16)
    deep = (photo.astype(np.uint16) * 256 + fine)[..., channels]
    cv2.imwrite(f"in.{source}", deep[..., ::-1])
    assert cli("remove", f"in.{source}", "-o", f"out.{target}", "--strength", strength).code == 0
    written = np.atleast_3d(cv2.imread(f"out.{target}", cv2.IMREAD_UNCHANGED))[..., ::-1]
    np.testing.assert_array_equal(
        written, unhaze.dehaze(deep).image if strength else deep, strict=True
    )


@pytest.mark.parametrize("channels", [[0], [0, 1, 2]])
@pytest.mark.parametrize("target", ["tif", "png"])
def test_float_tiff(cli, photo, channels, target):
    pixels = (np.float32(photo) / 255)[..., channels].squeeze()
    tifffile.imwrite("in.tif", pixels, photometric="rgb" if len(channels) == 3 else None)
    assert cli("remove", "in.tif", "-o", f"out.{target}").code == 0
    expected = unhaze.dehaze(pixels).image
    if target == "tif":
        np.testing.assert_array_equal(tifffile.imread("out.tif"), expected, strict=True)
    else:
        written = cv2.imread("out.png", cv2.IMREAD_UNCHANGED) / 65535
        np.testing.assert_allclose(
            written[..., ::-1] if written.ndim == 3 else written, expected, atol=2e-5
        )


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("L", "png"),
        ("L", "tif"),
        ("LA", "png"),
        ("LA", "tif"),
        ("RGBA", "png"),
        ("RGBA", "tif"),
        ("RGBA", "webp"),
    ],
)
def test_grey_and_alpha_survive(cli, photo, mode, suffix):
    alpha = np.broadcast_to(np.arange(photo.shape[1], dtype=np.uint8), photo.shape[:2])
    Image.fromarray(np.dstack([photo, alpha])).convert(mode).save(
        f"in.{suffix}", lossless=True, exact=True
    )
    assert cli("remove", f"in.{suffix}").code == 0
    expected = unhaze.dehaze(displayed(f"in.{suffix}")).image
    np.testing.assert_array_equal(displayed(f"in_dehazed.{suffix}"), expected, strict=True)


@pytest.mark.parametrize("layout", [{"bigtiff": True}, {"byteorder": ">"}, {}])
@pytest.mark.parametrize("tile", [None, (32, 32)])
def test_tiffs_as_other_programs_lay_them_out(cli, photo, layout, tile):
    with tifffile.TiffWriter("in.tif", **layout) as tiff:
        tiff.write(photo, tile=tile, software="Editor", metadata=None)
        tiff.write(photo[::4, ::4], subfiletype=1, metadata=None)
    assert cli("remove", "in.tif", "-o", "out.tif").errors == []
    np.testing.assert_array_equal(displayed("out.tif"), unhaze.dehaze(photo).image)
    assert Image.open("out.tif").getexif()[305] == "Editor"


def test_a_palette_is_expanded(cli, photo):
    indexed = Image.fromarray(photo).quantize(200)
    indexed.save("in.png")
    cli("remove", "in.png", "-o", "out.png")
    np.testing.assert_array_equal(
        displayed("out.png"), unhaze.dehaze(np.asarray(indexed.convert("RGB"))).image
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("orientation", [1, 6])
def test_strength_0_gives_identical_pixels(cli, photo, suffix, orientation):
    save_with_metadata(f"in.{suffix}", photo, orientation)
    cli("remove", f"in.{suffix}", "-o", f"out.{suffix}", "--strength", 0)
    np.testing.assert_array_equal(displayed(f"out.{suffix}"), displayed(f"in.{suffix}"))


@pytest.mark.parametrize(
    "name", ["雾 é/Straße (1).JPG", "a[1].Png", "b[Q=1]/c, d.TIFF", "./-e.webp"]
)
@pytest.mark.parametrize("size", [1, 2, 57])
def test_any_name_and_any_size(cli, photo, name, size):
    save(name, photo[:size, :size])
    assert cli("remove", name).code == 0
    assert displayed(Path(name).with_stem(Path(name).stem + "_dehazed")).shape == (size, size, 3)


def test_content_beats_extension(cli, photo):
    save("in.jpg", photo, format="PNG")
    cli("remove", "in.jpg", "-o", "out.png")
    np.testing.assert_array_equal(displayed("out.png"), unhaze.dehaze(photo).image)


def test_losing_depth_is_said(cli, photo):
    cv2.imwrite("in.png", photo[..., ::-1].astype(np.uint16) * 257)
    run = cli("remove", "in.png", "-o", "out.webp", "--strength", 0)
    assert run.errors == ["unhaze: out.webp: reduced to 8 bits, the most that WebP holds"]
    np.testing.assert_array_equal(displayed("out.webp"), photo)


def assert_refused(cli, name, cause, output="out.png"):
    run = cli("remove", name, "-o", output)
    assert run.code == 1
    [line] = run.errors
    assert cause in line
    assert name in line or output in line
    assert files_in(".") == [name]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.95])
def test_truncated_files_are_refused(cli, photo, suffix, kept):
    path = Path(f"in.{suffix}")
    save(path, photo)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    assert_refused(cli, path.name, "truncated")


def test_a_jpeg_with_a_hole_is_refused(cli, photo):
    save("in.jpg", photo)
    data = Path("in.jpg").read_bytes()
    Path("in.jpg").write_bytes(data[: len(data) // 2] + data[-2:])
    assert_refused(cli, "in.jpg", "damaged")


def test_stray_bytes_in_a_jpeg_are_harmless(cli, photo):
    save("clean.jpg", photo)
    Path("in.jpg").write_bytes(
        Path("clean.jpg").read_bytes().replace(b"\xff\xda", b"abc\xff\xda", 1)
    )
    assert cli("remove", "clean.jpg", "in.jpg", "-o", "out").code == 0
    np.testing.assert_array_equal(displayed("out/in.jpg"), displayed("out/clean.jpg"))


def test_the_pixel_limit_is_read_from_the_header(cli, photo):
    save("in.png", photo)
    data = Path("in.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + data[24:29]
    Path("in.png").write_bytes(
        data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    )
    assert_refused(cli, "in.png", "over the limit of 500 megapixels")


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (200, "must be in [0, 1]")])
def test_bad_floats_are_refused(cli, value, cause):
    tifffile.imwrite("in.tif", np.full((9, 9), value, np.float32))
    assert_refused(cli, "in.tif", cause)


@pytest.mark.parametrize(
    ("name", "mode", "options", "cause"),
    [
        ("in.jpg", "CMYK", {}, "is CMYK"),
        ("in.dng", "RGB", {"format": "TIFF"}, "export a 16-bit TIFF"),
        (
            "in.png",
            "RGB",
            {"save_all": True, "append_images": [Image.new("RGB", (9, 9), 1)]},
            "animated",
        ),
        ("in.png", "RGB", {"format": "GIF"}, "is not PNG, JPEG"),
        (
            "in.tif",
            "RGB",
            {"save_all": True, "append_images": [Image.new("RGB", (9, 9))]},
            "2 pages",
        ),
    ],
)
def test_other_kinds_of_picture_are_refused(cli, name, mode, options, cause):
    Image.new(mode, (9, 9)).save(name, **options)
    assert_refused(cli, name, cause)


def test_transparency_is_not_dropped_for_jpeg(cli):
    Image.new("RGBA", (9, 9)).save("in.png")
    assert_refused(cli, "in.png", "cannot hold transparency", "out.jpg")


def test_the_most_xmp_that_jpeg_holds_is_kept_and_more_is_refused(cli, photo):
    save("in.webp", photo, xmp=b"a" * 60_001)
    assert_refused(cli, "in.webp", "too much XMP", "out.jpg")
    save("in.webp", photo, xmp=b"a" * 60_000)
    cli("remove", "in.webp", "-o", "out.jpg")
    assert Image.open("out.jpg").info["xmp"] == b"a" * 60_000


def test_an_unknown_output_format_is_refused(cli, photo):
    save("in.png", photo)
    assert_refused(cli, "in.png", "extension", "out.jgp")
