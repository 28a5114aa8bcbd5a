"""Metadata is carried whole or dropped aloud. Results are read with other libraries than ours."""

import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from helpers import displayed, files_in, psnr, save
from pictures import jpeg_bytes, segment, write_png, xmp_packet
from PIL import Image, IptcImagePlugin

import unhaze
from unhaze.io.images import read_picture

IPTC = b"\x1c\x02\x19\x00\x03fog\x1c\x02\x74\x00\x07Example"
GEO = {
    33550: ("d", 3, (0.05, 0.05, 0)),
    33922: ("d", 6, (0, 0, 0, 500_000.25, 5_000_000, 0)),
    34735: ("H", 8, (1, 1, 0, 1, 3072, 0, 1, 32615)),
    34737: ("s", 0, "WGS 84|"),
    42113: ("s", 0, "0"),
}
GEO_TAGS = [(number, *rest) for number, rest in GEO.items()]


def without(path, what):
    return [f"unhaze: {path}: written without the input's {what}"]


def resource(number, data):
    return b"8BIM" + struct.pack(">HHI", number, 0, len(data)) + data + bytes(len(data) % 2)


def iptc_of(path):
    with Image.open(path) as image:
        if image.format != "PNG":
            return IptcImagePlugin.getiptcinfo(image)
        block = bytes.fromhex(image.text["Raw profile type iptc"].split("\n", 3)[3])
    assert block == resource(0x404, IPTC)
    return {(2, 25): b"fog", (2, 116): b"Example"}


@pytest.mark.parametrize("target", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("source", ["jpg", "png", "tif"])
def test_iptc_on_every_route(cli, photo, source, target):
    block = resource(0x404, IPTC)
    save("in.jpg", photo, extra=segment(0xED, b"Photoshop 3.0\0" + block))
    text = f"Raw profile type iptc\0\nIPTC profile\n{len(block)}\n{block.hex()}\n"
    write_png("in.png", photo, tEXt=text.encode())
    tifffile.imwrite("in.tif", photo, extratags=[(33723, 7, len(IPTC), IPTC)])
    run = cli("remove", f"in.{source}", "-o", f"out.{target}")
    if target == "webp":
        assert run.errors == without("out.webp", "IPTC")
    else:
        assert run.errors == []
        assert iptc_of(f"out.{target}") == {(2, 25): b"fog", (2, 116): b"Example"}


@pytest.mark.parametrize("byteorder", "<>")
def test_a_geotiff_keeps_its_place_and_its_mask(cli, photo, byteorder):
    mask = np.ones(photo.shape[:2], bool)
    mask[40:50, 60:70] = False
    items = '<Item name="STATISTICS_MEAN" sample="0">9</Item><Item name="AREA">Fjord</Item>'
    gdal = (42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>")
    with tifffile.TiffWriter("in.tif", byteorder=byteorder) as tiff:
        tiff.write(photo, extratags=[*GEO_TAGS, gdal], metadata=None, tile=(64, 64))
        tiff.write(mask, subfiletype=4, photometric="mask", metadata=None)
        tiff.write(photo[::2, ::2], subfiletype=1, metadata=None)
        tiff.write(mask[::2, ::2], subfiletype=5, photometric="mask", metadata=None)
    assert cli("remove", "in.tif", "-o", "out.tif").errors == without("out.tif", "overviews")
    with tifffile.TiffFile("out.tif") as tiff:
        page, mask_page = tiff.pages
        assert {number: page.tags[number].value for number in GEO} == {
            number: value for number, (_, _, value) in GEO.items()
        }
        assert "Fjord" in page.tags[42112].value and "STATISTICS" not in page.tags[42112].value
        assert mask_page.is_mask
        np.testing.assert_array_equal(mask_page.asarray(), mask)
        np.testing.assert_array_equal(page.asarray()[~mask], photo[~mask])
        assert psnr(page.asarray()[mask], unhaze.dehaze(photo).image[mask]) > 35
    run = cli("remove", "in.tif", "-o", "out.png")
    assert "position on the map, GDAL metadata, no-data value" in run.errors[0]
    np.testing.assert_array_equal(displayed("out.png")[..., 3] > 0, mask)


def exif_with_maker_note(order, note):
    """The note starts at byte 300, far from where a library would put it. It is on its side."""

    def directory(*entries):
        packed = (struct.pack(order + ("2HIH2x" if e[1] == 3 else "2H2I"), *e) for e in entries)
        return struct.pack(order + "H", len(entries)) + b"".join(packed) + bytes(4)

    head = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8)
    first = directory((274, 3, 1, 6), (34665, 4, 1, 38))
    details = directory((37500, 7, len(note), 300), (40962, 4, 1, 9))
    return b"Exif\0\0" + (head + first + details).ljust(300, b"\0") + note


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("target", ["jpg", "png", "webp"])
def test_maker_notes_stay_where_their_offsets_point(cli, photo, order, target):
    preview = jpeg_bytes(photo[:8, :8])
    save("in.jpg", photo, exif=exif_with_maker_note(order, b"EF 50mm f/1.8" + preview))
    assert cli("remove", "in.jpg", "-o", f"out.{target}").errors == []
    with Image.open(f"out.{target}") as image:
        block = image.info["exif"].removeprefix(b"Exif\0\0")
        assert block[300:] == b"EF 50mm f/1.8" + bytes(len(preview))
        assert image.getexif()[274] == 1
        assert image.getexif().get_ifd(34665)[40962] == image.width == photo.shape[0]


@pytest.mark.parametrize(("note", "is_kept"), [(b"Nikon\0\2 lens", True), (b"Canon lens", False)])
def test_tiff_takes_only_maker_notes_that_can_move(cli, photo, note, is_kept):
    save("in.jpg", photo, exif=exif_with_maker_note(">", note))
    run = cli("remove", "in.jpg", "-o", "out.tif")
    assert run.errors == ([] if is_kept else without("out.tif", "maker notes"))
    assert (note in Path("out.tif").read_bytes()) == is_kept


P3 = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)


@pytest.mark.parametrize(
    ("kind", "body"),
    [("cICP", bytes([9, 1, 0, 1])), ("gAMA", struct.pack(">I", 55_556)), ("cHRM", P3)],
)
def test_colour_chunks_are_kept_or_the_format_is_refused(cli, photo, kind, body):
    write_png("in.png", photo, **{kind: body})
    assert cli("remove", "in.png", "-o", "out.png").errors == []
    assert kind.encode() + body in Path("out.png").read_bytes()[:200]
    np.testing.assert_array_equal(displayed("out.png"), unhaze.dehaze(photo).image)
    [line] = cli("remove", "in.png", "-o", "out.jpg").errors
    assert f"its {kind} tag, which JPEG cannot hold" in line
    assert not Path("out.jpg").exists()


def test_display_p3_becomes_a_profile_and_srgb_needs_none(cli, photo):
    write_png("p3.png", photo, cICP=bytes([12, 13, 0, 1]))
    write_png("srgb.png", photo, gAMA=struct.pack(">I", 45_455))
    for name in ("p3", "srgb"):
        assert cli("remove", f"{name}.png", "-o", f"{name}.jpg").errors == []
        assert ("icc_profile" in Image.open(f"{name}.jpg").info) == (name == "p3")


GAIN_MAP = xmp_packet(
    'xmlns:g="http://ns.adobe.com/hdr-gain-map/1.0/" g:Version="1.0"'
    ' xmlns:C="http://ns.google.com/photos/1.0/container/"',
    "<C:Directory><rdf:Seq><rdf:li>GainMap</rdf:li></rdf:Seq></C:Directory>",
)
MOTION = xmp_packet(
    'xmlns:G="http://ns.google.com/photos/1.0/camera/" G:MicroVideoOffset="20" G:BurstID="7"',
    "<G:MotionPhoto>1</G:MotionPhoto>",
)


@pytest.mark.parametrize("target", ["jpg", "png"])
@pytest.mark.parametrize(
    ("xmp", "tail", "name"),
    [
        (GAIN_MAP, jpeg_bytes(np.zeros((8, 8), np.uint8)), "HDR gain map"),
        (MOTION, b"\0\0\0\x14ftypmp42" + bytes(8), "motion clip"),
        (xmp_packet(), b"SEFT", "appended data"),
    ],
    ids=["gain map", "motion", "other"],
)
def test_what_was_appended_goes_aloud_with_its_xmp(cli, photo, xmp, tail, name, target):
    Path("in.jpg").write_bytes(jpeg_bytes(photo, xmp=xmp) + tail)
    assert cli("remove", "in.jpg", "-o", f"out.{target}").errors == without(f"out.{target}", name)
    kept = Image.open(f"out.{target}").info["xmp"]
    assert "Tromsø" in "".join(ElementTree.fromstring(kept).itertext())
    assert (b"BurstID" in kept) == (xmp is MOTION)
    assert not any(word in kept for word in (b"gain-map", b"GainMap", b"MicroVideo", b"Motion"))


@pytest.mark.parametrize("target", ["jpg", "png", "tif"])
def test_no_thumbnail_survives(cli, photo, target):
    resources = resource(0x40C, b"old picture") + resource(0x40B, b"example.org/licence")
    xmp = xmp_packet(elements="<xmp:Thumbnails><rdf:Alt>old picture</rdf:Alt></xmp:Thumbnails>")
    save("in.jpg", photo, xmp=xmp, extra=segment(0xED, b"Photoshop 3.0\0" + resources))
    assert cli("remove", "in.jpg", "-o", f"out.{target}").errors == []
    assert cli("remove", f"out.{target}", "-o", "back.jpg", "--method", "dcp").errors == []
    for path in (f"out.{target}", "back.jpg"):
        assert b"old picture" not in Path(path).read_bytes()
    assert Image.open("back.jpg").info["photoshop"] == {0x40B: b"example.org/licence"}


def test_comments_and_resolution_are_kept_and_unknown_segments_are_named(cli, photo):
    save(
        "in.jfif", photo, format="JPEG", comment="Dawn", dpi=(240, 240), extra=segment(0xEB, b"JP")
    )
    Path("album").mkdir()
    Path("in.jfif").rename("album/in.jfif")
    assert cli("remove", "album", "-o", "out").errors == without("out/in.jfif", "APP11 data")
    info = Image.open("out/in.jfif").info
    assert (info["comment"], info["dpi"]) == (b"Dawn", (240, 240))


def test_a_tiff_with_a_huge_tag_or_strip_is_read(cli, photo):
    tifffile.imwrite("tag.tif", photo, extratags=[(37724, 7, 30_000_000, bytes(30_000_000))])
    assert cli("remove", "tag.tif", "-o", "out.tif").errors == without("out.tif", "layers")
    np.testing.assert_array_equal(displayed("out.tif"), unhaze.dehaze(photo).image)
    tifffile.imwrite(
        "strip.tif", np.ones((6000, 10_000), np.uint8), rowsperstrip=6000, compression=8
    )
    assert read_picture(Path("strip.tif")).pixels.min() == 1


@pytest.mark.parametrize(
    ("tag", "value", "cause"),
    [
        ("Compression", 50000, "has ZSTD compression"),
        ("Compression", 34925, "has LZMA compression"),
        ("BitsPerSample", (12, 12, 12), "packs 12 bits a sample"),
        ("PhotometricInterpretation", 8, "is Lab; convert it to RGB"),
        ("PhotometricInterpretation", 9, "is Lab; convert it to RGB"),
    ],
)
def test_a_sound_tiff_that_is_not_read_is_told_why(cli, photo, tag, value, cause):
    tifffile.imwrite("in.tif", photo)
    with tifffile.TiffFile("in.tif", mode="r+") as tiff:
        tiff.pages[0].tags[tag].overwrite(value)
    [line] = cli("remove", "in.tif").errors
    assert line.startswith(f"unhaze: in.tif: {cause}")
    assert files_in(".") == ["in.tif"]


@pytest.mark.parametrize("photometric", ["rgb", "minisblack"])
@pytest.mark.parametrize("layout", [{"rowsperstrip": 12}, {"tile": (32, 32), "compression": 8}])
def test_bands_that_are_stored_apart_are_read(tmp_path, photo, photometric, layout):
    path, planes = tmp_path / "in.tif", photo.transpose(2, 0, 1)
    tifffile.imwrite(path, planes, photometric=photometric, planarconfig="separate", **layout)
    np.testing.assert_array_equal(read_picture(path).pixels, photo)


def test_a_circle_of_tiff_directories_is_refused(cli):
    directory = struct.pack("<H2H2II", 1, 256, 4, 1, 9, 8)
    Path("in.tif").write_bytes(b"II*\0\x08\0\0\0" + directory)
    assert cli("remove", "in.tif").errors == [
        "unhaze: in.tif: is truncated, or its tags are damaged"
    ]


@pytest.mark.parametrize(
    ("descriptor", "told"),
    [
        (b"\x04\x03\x01", "tb (by its tag), left eye first"),
        (b"\x00\x03\x01", "tb (by its tag), right eye first"),
        (b"\x04\x02\x01", "sbs (by its tag), left eye first"),
        (b"\x00\x01\x01", "interleaved"),
    ],
)
def test_a_jps_is_split_as_its_descriptor_says(cli, scene, descriptor, told):
    views = scene.foggy[:, ::4, ::4]
    stack, order = np.hstack if "sbs" in told else np.vstack, -1 if "right" in told else 1
    tag = segment(0xE3, b"_JPSJPS_\0\4\0" + descriptor)
    Path("in.jps").write_bytes(jpeg_bytes(stack(views[::order]), extra=tag, subsampling=0))
    [line] = cli("remove", "in.jps", "-o", "out.jps").errors
    assert told in line
    if told != "interleaved":
        stored = np.split(displayed("in.jps"), 2, int("sbs" in told))[::order]
        expected = [result.image for result in unhaze.dehaze_pair(*stored)]
        assert psnr(displayed("out.jps"), stack(expected[::order])) > 33
        assert tag in Path("out.jps").read_bytes()
